// A box with data-ticks ticks every box of that name in its form.
document.addEventListener("change", ({ target }) => {
  if (!target.dataset.ticks) return;
  for (const box of target.form.querySelectorAll(`input[name="${target.dataset.ticks}"]`)) box.checked = target.checked;
});
