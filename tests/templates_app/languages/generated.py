"""Random templates, from small grammars in which `«rule»` is replaced by one of that rule's lines."""

import re

from tests.templates_app.languages.corpus import DATA, written

_SHARED = {
    "gap": ["", "", "", " ", "  ", "\t", "\n", "\n", "\n  ", " \n", "\r\n", "\n\n", "x", "a b\n", "\n y ", "<p>", "\r"],
    "body": ["«gap»", "«gap»«piece»«gap»", "«gap»«piece»«body»", "«gap»«piece»«body»"],
    "small": ["0", "1", "2", "3", "5", "12"],
    "textname": ["s", "name", "padded", "emoji", "empty", "digits", "phone", "user.name"],
    "numbername": ["n", "zero", "minus", "big", "huge", "price", "half", "tiny", "user.age"],
    "listname": ["words", "numbers", "none", "roles"],
    "pattern": [" ", r"\s+", "o", r"\d", "[a-m]+", r"(\w)(\w)", "^", "$", ".", r"\b", "l*", r"[^\p{L}]", "(?i)H|W"],
    "word": ["", " ", "o", "big", "<br>", "a&b", "l", "42", "H", ", "],
}
_GRAMMARS = {
    "freemarker": {
        "piece": [
            "${«text»}",
            "${«number»}",
            "${«truth»?c}",
            "${«number»?c}",
            "[#-- c --]",
            "[#-- c\n --]",
            "[#assign v = «number»]",
            "[#assign v = 1\n u = 2]",
            "[#if «truth»]«body»[/#if]",
            "[#if «truth»]«body»[#elseif «truth»]«body»[#else]«body»[/#if]",
            "[#list «list» as w]«body»${w}«jump»«body»[/#list]",
            "[#list «list» as w]«body»[#sep]«body»[/#list]",
            "[#list «list» as w]«body»[#else]«body»[/#list]",
            "[#list «list»]«gap»[#items as w]«body»[#sep]«gap»[/#sep]«gap»[/#items]«gap»[/#list]",
            "[#switch «small»]\n [#case 1]«body»[#break]«gap»[#case 2]«body»[#default]«body»[/#switch]",
            "[#assign c]«body»[/#assign]«gap»${c}",
            "[#macro m a=1]«gap»${a}«gap»[#nested]«gap»[/#macro]«gap»[@m a=«small»]«body»[/@m]«gap»[@m/]",
            "[#compress]«body»[/#compress]",
            "[#attempt]«body»[#recover]«body»[/#attempt]",
            "[#escape x as x]«body»[/#escape]",
            '[#include "header"]',
            "[#noparse]«gap»[/#noparse]",
            "[#«trim»]",
        ],
        "trim": ["t", "lt", "rt", "nt"],
        "jump": ["", "", "[#if w?index == 1][#break][/#if]", "[#if w?is_first][#continue][/#if]"],
        "text": [
            "«textname»",
            '"«word»"',
            '"<i>${«textname»}</i>"',
            "(«text» + «text»)",
            "(«text» + «number»)",
            "(missing!«text»)",
            "«text»?«change»",
            "«text»?«change»",
            '«text»?«seek»("«word»")',
            '«text»?keep_«side»(r"«pattern»", "r")',
            '«text»?replace("«word»", "«word»"«flags»)',
            '«text»?replace(r"«pattern»", "«word»$0", "r")',
            "«text»?«sized»(«small»«filler»)",
            "«text»[«small»«dots»«small»]",
            '«list»?join("«word»")',
            '«number»?string("«format»")',
            "«truth»?then(«text», «text»)",
            '(millis + «number» * 1000)?int?abs?number_to_datetime?string("«when» «when»")',
        ],
        "change": [
            "upper_case",
            "lower_case",
            "cap_first",
            "uncap_first",
            "capitalize",
            "trim",
            "html",
            "url",
            "js_string",
            "json_string",
        ],
        "seek": [
            "keep_before",
            "keep_after",
            "keep_before_last",
            "keep_after_last",
            "remove_ending",
            "ensure_ends_with",
        ],
        "side": ["before", "after", "before_last", "after_last"],
        "sized": ["left_pad", "right_pad", "truncate", "truncate_w", "truncate_c"],
        "filler": ["", ', "."', ', "…"', ', "-="'],
        "flags": ["", "", ', "i"', ', "f"'],
        "dots": ["..", "..<", "..*"],
        "format": [
            "0",
            "0.00",
            "#,##0.0#",
            "000.#",
            "#.##",
            ".##",
            "#",
            "0.0%",
            "currency",
            "0.",
            ",0000;(#)",
            "#.000",
        ],
        "when": ["dd.MM.yyyy", "H:mm:ss", "EEEE d MMMM", "yy-M-d hh a", "XXX Z z", "YYYY D"],
        "number": [
            "«numbername»",
            "«small»",
            "«small».«small»5",
            "(«number» «operator» «number»)",
            "(-«numbername» «operator» «number» «operator» «small»)",
            "«number»?«rounding»",
            "«text»?length",
            '«text»?«find»("«word»", «small»)',
            "«list»?size",
        ],
        "find": ["index_of", "last_index_of"],
        "operator": list("+-*/%"),
        "rounding": ["round", "floor", "ceiling", "int", "abs", "long"],
        "truth": [
            "yes",
            "no",
            "(«number» «comparison» «number»)",
            "(«text» == «text»)",
            "(«truth» && !«truth» || «truth»)",
            "«text»?has_content",
            "(user.x.y)??",
            '«text»?matches(r".*«pattern».*")',
            "«list»?seq_contains(«number»)",
        ],
        "comparison": ["==", "!=", "<", ">", "gte", "<="],
        "list": [
            "«listname»",
            "[«text», «text», «text»]",
            "(«small»«dots»«small»)",
            "(«list» + «list»)",
            "«list»?reverse",
            "«list»?sort",
            "«list»[«small»..]",
            '«text»?split("«word»")',
            '«text»?split(r"«pattern»", "r")',
        ],
    },
    "velocity": {
        "piece": [
            "«reference»",
            "«reference»",
            "«slashes»«reference»",
            "#set($v = «value»)«gap»$v",
            "#set($v = «value»)«gap»$v",
            "#set($u = 1)",
            "#if(«value»)«body»#{end}",
            "#if («value»)«body»#elseif(«value»)«body»#{else}«body»#end",
            "#foreach($w in «list»)«body»$w«jump»«body»#end",
            "#foreach($w in «list»)«body»#{else}«body»#end",
            "#macro(m $a)«gap»$a«body»#end«gap»#m(«literal»)",
            "#macro(b)«gap»$bodyContent«gap»#end«gap»#@b()«gap»$s«gap»#end",
            "#define($d)«gap»$n«gap»#end«gap»${d}",
            '#parse("header")',
            '#include("row")',
            "## c\n",
            "#* c *#",
            "#[[ $s ]]#",
            "#fff",
            "#nope($s)",
            "«symbol»",
        ],
        "symbol": ["$5", "$ ", "# ", "#1", "$.", "\\", "\\#if", "{", "}", "(", ")", ".", "!", "$", "#", "|", '"'],
        "slashes": ["\\", "\\\\", "\\\\\\"],
        "jump": ["", "$foreach.count", "#if($foreach.index == 1)#break#end", "#if($foreach.last).#end"],
        "reference": ["$«path»", "$!«path»", "${«path»}", "$!{«path»}", "${«path»|«literal»}"],
        "path": ["«text»", "«text»", "«numbername»", "«listname»", "«other»", "«other»"],
        "text": [
            "«textname»",
            "«text».«change»()",
            '«text».replace("«word»", "«word»")',
            "«text».replaceAll('«pattern»', '«word»$0')",
            "«text».concat(«literal»)",
            "«text».substring(0, «small»)",
        ],
        "change": ["toUpperCase", "toLowerCase", "trim", "strip", "toString"],
        "other": [
            "missing",
            "nothing",
            "yes",
            "no",
            "user",
            "user.missing",
            "«text».length()",
            '«text».indexOf("«word»", «small»)',
            '«text».lastIndexOf("«word»", «small»)',
            "«text».split('«pattern»')",
            "«text».equals(«literal»)",
            "«listname».contains(«literal»)",
            "«listname».size()",
            "«listname».add(«literal»)",
            "words[-1]",
            "user.get(«literal»)",
        ],
        "literal": ["$«path»", "«small»", "-«small».5", '"«word»"', "'«word»'", '"<b>$name</b>"', "true", "«list»"],
        "list": ["$«listname»", "$«listname»", "$user", "$missing", "[«small»..«small»]", "[«literal», «literal»]"],
        "value": ["«literal»", "$«numbername»", "«value» «operator» «value»", "(«value»)", "!«literal»", "$amount"],
        "operator": [*"+-*/%<>", "+", "==", "==", "!=", "<=", "&&", "or"],
    },
}


def template(engine, random):
    rules = _SHARED | _GRAMMARS[engine]

    def expand(text, depth):
        def choose(rule):
            lines = rules[rule[1]]
            return expand(random.choice(lines[:3] if depth > 6 else lines), depth + 1)

        return re.sub(r"«(\w+)»", choose, text)

    return expand("«gap»«piece»«body»", 0)


def data(random):
    def text():
        return "".join(random.choices("ao lH.<&'\"-1їЯ\n📦", k=random.randrange(18)))

    def fraction():
        return round(random.uniform(-1, 1) * 10 ** random.randrange(-4, 12), random.randrange(8))

    changed = {"s": text(), "price": fraction(), "half": random.randrange(-4000, 4000) / 2000}
    return {**DATA, **changed, "big": random.randrange(-(10**10), 10**10), "words": [text() for _ in range(4)]}


def damaged(engine, random):
    """A sound template with a few characters removed, repeated or inserted."""
    text = random.choice(written(engine))
    start = random.randrange(len(text))
    text = random.choice([text, text[start : start + 60]])
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(text) + 1)
        insertion = random.choice(["", text[at : at + 9], *"$#\\{}[]()<>\"'!?.,=|@/*- \n0a"])
        text = text[:at] + insertion + text[at + random.randrange(3) :]
    return text


def symbols(random):
    """Runs of the characters that Velocity's lexer cares about."""
    pieces = [*'$$##\\\\!{}().[]|* \n"1x@-', "s", "user.name", "fff", "#if($n)", "#end", "#set($a=1)", "#else"]
    return "".join(random.choices(pieces, k=random.randint(1, 7)))
