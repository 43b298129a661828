import { element } from "./elements.js";

/** The form. Saving applies only what was touched to a fresh copy, so choices made elsewhere meanwhile stay. */
export async function preferencesForm(client, words, attempt, onSaved) {
  const [{ results: types }, own] = await Promise.all(
    ["me/types", "me/preferences"].map((path) => client.call("GET", path)),
  );
  const edits = [];
  const boxes = [];

  // Each box is a view of the preferences: `read` gives its state, and `write` changes them.
  function box(label, read, write) {
    const input = element("input", { type: "checkbox", checked: read() });
    input.onchange = () => {
      const on = input.checked;
      edit((preferences) => write(preferences, on));
    };
    boxes.push(() => (input.checked = read()));
    return element("label", {}, input, label);
  }

  function edit(change) {
    edits.push(change);
    change(own);
    boxes.forEach((refresh) => refresh());
  }

  const channels = [...new Set(types.flatMap((type) => type.channels))];
  const channelBox = (channel) =>
    box(
      words.channel[channel],
      () => types.some((type) => type.channels.includes(channel) && isOn(own, type, channel)),
      (preferences, on) => switchChannel(preferences, channel, on),
    );
  const typeBoxes = (type) => [
    ...type.channels.map((channel) =>
      box(
        words.channel[channel],
        () => isOn(own, type, channel),
        (preferences, on) => (ofType(preferences, type).channels[channel] = on),
      ),
    ),
    type.digest &&
      box(
        words.digest,
        () => Boolean(chosen(own, type)?.digest),
        (preferences, on) => (ofType(preferences, type).digest = on),
      ),
  ];

  const isQuiet = () => Boolean(own.quiet_hours) && own.quiet_hours.start !== own.quiet_hours.end;
  const hours = isQuiet() ? own.quiet_hours : { start: "22:00", end: "08:00" };
  const [start, end] = [hours.start, hours.end].map((value) => element("input", { type: "time", required: true, value }));
  const setQuiet = (preferences, on) => (preferences.quiet_hours = on ? { start: start.value, end: end.value } : null);
  start.onchange = end.onchange = () => edit((preferences) => setQuiet(preferences, true));

  async function save() {
    const fresh = await client.call("GET", "me/preferences");
    edits.forEach((change) => change(fresh));
    await client.call("PUT", "me/preferences", fresh);
    edits.length = 0;
    onSaved();
  }

  const onsubmit = (event) => {
    event.preventDefault();
    attempt(save);
  };
  return element(
    "form",
    { className: "content", onsubmit },
    group(words.channels, channels.map(channelBox)),
    ...types.map((type) => group(type.description, typeBoxes(type))),
    group(words.quiet, [
      box(words.quietOn, isQuiet, setQuiet),
      element("label", {}, words.from, start),
      element("label", {}, words.until, end),
    ]),
    element("footer", {}, element("p", {}, words.exceptions), element("button", { className: "primary" }, words.save)),
  );
}

function group(legend, controls) {
  return controls.some(Boolean) && element("fieldset", {}, element("legend", {}, legend), ...controls);
}

function chosen(preferences, type) {
  return Object.hasOwn(preferences.types, type.name) ? preferences.types[type.name] : undefined;
}

function ofType(preferences, type) {
  return (preferences.types[type.name] = chosen(preferences, type) ?? { enabled: true, channels: {}, digest: false });
}

/** The most specific choice wins, as it does on the server. */
function isOn(preferences, type, channel) {
  const choices = chosen(preferences, type);
  const general = choices?.enabled === false ? false : preferences.channels[channel];
  return choices?.channels[channel] ?? general ?? !type.off_by_default.includes(channel);
}

function switchChannel(preferences, channel, on) {
  preferences.channels[channel] = on;
  for (const choices of Object.values(preferences.types)) {
    if (on && !choices.enabled) choices.channels[channel] = true;
    else delete choices.channels[channel];
  }
}
