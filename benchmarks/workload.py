"""The mail that every case sends: Ukrainian subject, text and 4.5 KB of HTML, with five variables."""

SUBJECT = "Заява № {{ number }}: послугу надано"
TEXT = (
    "Вітаємо, {{ name }}!\n\nВашу заяву № {{ number }} від {{ date }} розглянуто. Сума до сплати: {{ amount }} грн.\n"
    "Документ можна завантажити в кабінеті: {{ link }}\n\nЗ повагою,\nДержавний реєстр\n"
)
_ROW = (
    '<tr><td style="padding:12px 24px;font:14px/20px Arial,sans-serif;color:#374151;border-top:1px solid #e5e7eb">'
    "Електронний документ має таку саму юридичну силу, як і паперовий. Зберігайте його у своєму кабінеті.</td></tr>\n"
)
HTML = (
    '<!DOCTYPE html><html lang="uk"><head><meta charset="utf-8"><title>Державний реєстр</title></head>\n'
    '<body style="margin:0;background:#f3f4f6"><table role="presentation" width="600" align="center">\n'
    '<tr><td style="padding:24px;font:20px/28px Arial,sans-serif">Вітаємо, {{ name }}!</td></tr>\n'
    '<tr><td style="padding:0 24px 24px;font:16px/24px Arial,sans-serif">Вашу заяву № <b>{{ number }}</b> від '
    '{{ date }} розглянуто. Сума до сплати: {{ amount }} грн. <a href="{{ link }}">Завантажити документ</a></td></tr>\n'
    f"{_ROW * 13}</table></body></html>"
)
SHORT = "Вітаємо, {{ name }}! Заяву № {{ number }} від {{ date }} розглянуто. До сплати {{ amount }} грн: {{ link }}"
SENDER = "Державний реєстр <no-reply@registry.test>"

_NAMES = ["Олена Коваль", "Мар'яна Шевченко", "Богдан Ткаченко", "Ігор Мельник", "Соломія Бойко"]


def data(number):
    return {
        "name": _NAMES[number % len(_NAMES)],
        "number": f"2030-{number:07}",
        "date": f"{number % 28 + 1:02}.03.2030",
        "amount": f"{number % 9000 + 100},00",
        "link": f"https://cabinet.registry.test/documents/{number * 2654435761 % 2**32:08x}",
    }


def user(number):
    # Scattered, as real addresses are, so that their index is not written in order.
    return f"u{number * 2654435761 % 2**32:08x}"


def address(number):
    return f"{user(number)}@example.test"


def record(number, template, recipient, ignore_preferences):
    context = {
        "system": "Low-code Platform",
        "application": "ddm-bpm",
        "businessProcess": "permit",
        "businessProcessDefinitionId": "permit:2:a1",
        "businessProcessInstanceId": f"{number * 40503 % 2**32:08x}-{number}",
        "businessActivity": "Notify",
        "businessActivityInstanceId": f"Notify:{number}",
    }
    header = {"title": None, "templateName": template, "ignoreChannelPreferences": ignore_preferences}
    return {"context": context, "notification": header, "recipients": [{"parameters": data(number), **recipient}]}


def record_by_address(number, template="notice"):
    channels = [{"channel": "email", "email": address(number), "rnokpp": None}]
    return record(number, template, {"id": None, "realm": None, "channels": channels}, True)


def record_to_user(number, template="notice"):
    return record(number, template, {"id": user(number), "realm": "CITIZEN", "channels": None}, False)
