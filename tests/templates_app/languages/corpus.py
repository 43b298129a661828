"""Templates as people write them, and the data that they and the generated ones are rendered with."""

from pathlib import Path

DATA = {
    "name": "Мар'яна & <Co>",
    "s": "Hello big World",
    "padded": "  two  words\n",
    "emoji": "📥 in 📦",
    "empty": "",
    "digits": "42",
    "amount": "1234.50",
    "phone": "+380 (44) 123-45-67",
    "n": 7,
    "zero": 0,
    "minus": -3,
    "big": 1234567,
    "huge": 12345678901234,
    "price": 1234.56789,
    "half": 2.5,
    "tiny": 0.00045,
    "yes": True,
    "no": False,
    "nothing": None,
    "words": ["pear", "Apple", "fig", "apple"],
    "numbers": [3, 1, 2.5],
    "none": [],
    "holes": ["a", None, "c"],
    "roles": ["citizen", "officer"],
    "user": {"name": "Ana", "age": 30, "address": {"city": "Київ"}, "phone": None},
    "blank": {},
    "orders": [{"id": 2, "title": "Tea <green>", "sum": 10.5}, {"id": 1, "title": "Cup", "sum": 4}],
    "day": "2024-03-05",
    "stamp": "2024-12-30T22:07:09.120Z",
    "millis": 1711846800000,
}
PARTIALS = {
    "freemarker": {
        "header": "[#assign seen = true]<h1>${s}</h1>\n[#macro badge text]<i>${text}</i>[/#macro]\n",
        "row": "${w_index}:${w};",
        "lib": '<#assign site = "Registry"><#macro page title><b>${title} ${site} ${n}</b><#nested></#macro>'
        "<#function twice x><#return x * 2></#function>unseen",
    },
    "velocity": {
        "header": "#set($seen = true)\n<h1>$s</h1>\n#macro(badge $text)<i>$text</i>#end\n",
        "row": "$foreach.count:$w;",
        "early": "a#if($yes)#break#{end}b",
        "halt": "a#stop b",
    },
}


def written(engine):
    """One template a line. ⏎ is a line break, ␍ a carriage return and ⇥ a tab."""
    lines = Path(__file__).with_name(f"{engine}.txt").read_text().splitlines()
    return [line.translate(str.maketrans("⏎␍⇥", "\n\r\t")) for line in lines]
