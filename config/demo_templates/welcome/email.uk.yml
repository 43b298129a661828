subject: Вітаємо, {{ name }}!
