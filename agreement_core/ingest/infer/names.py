"""Tells what the name of a column, a file or a rater suggests."""

import re
from collections.abc import Sequence
from functools import lru_cache
from os.path import commonprefix
from pathlib import PurePath

from agreement_core.support.normalize import fold

_PERSON = (
    r"rater|annotator|worker|coder|judge|reviewer|label+er|grader|assessor|evaluator|observer"
    r"|reader|scorer|marker|examiner|expert|turker|contributor|listener|screener|tagger|respondent"
    r"|[ck]odierer|bewerter|annotateur|codeur|anotador|evaluador|avaliador"
)
_CASE = (
    r"case|item|task|unit|example|sample|ticket|doc|document|trace|record|subj|subject|image|file"
    r"|instance|stimulus|clip|video|idx|index"
)
_ID = r"( ?(ids?|no|nr|num|number|key|name|code))?"
_MODEL_FAMILY = (
    r"(chat ?)?gpt\w*|gemini|\w*llama|mi[sx]tral|qwen|deep ?seek|sonnet|opus|haiku|grok|openai"
    r"|anthropic|cohere|command r|vicuna|alpaca|zephyr|olmo|(chat)?glm|(distil|de)bert\w*|xlm|flan"
    # These are people's names too, or short, so they count only with a version.
    r"|(claude|gemma|phi|yi|palm|falcon|kimi|nova|bert|roberta) ((v ?)?\d+|base|large|instant)"
    r"|instruct|turbo"
)
_MODEL_SIZE = re.compile(
    r"(?i)[a-z].*[-_: ](\d+x)?\d+(\.\d+)?b([-_: ].*)?|o[134]([-_ ](mini|pro|preview).*)"
)
_ASPECT = (
    r"(is|has|contains) .*|\w{3,}(ity|ness|[ae]nc[ey]|acy|tion|sion|ment|ive|ful|ous|ism|able)"
    r"|tone|style|grammar|overall|toxic|obscene|insult|threat|hate|spam|anger|fear|joy|disgust"
    r"|surprise|positive|negative|neutral|safety|coverage|correct|relevant|age|gender|sex"
    r"|(criterion|criteria|aspect|dimension|feature|topic|theme|pre|post|before|after)\b.*"
)


def _having(words: str) -> str:
    return rf".*\b({words})\b.*"


_PATTERNS = {
    "case_id": rf"({_CASE}){_ID}|.* ?ids?|uu?id|key|no|nr|unnamed 0",
    # A column of raters' names, and one that may as well name the author of a text.
    "rater": rf"(.* )?(({_PERSON})s?( ?(ids?|names?|email|no|idx|key))?|anno? id|\w+ed by)",
    "user": rf"(.* )?(user|agent|who|participant|person|author|name|email|prolific( pid)?)s?{_ID}",
    "respondent": r"response id|record id|timestamp|e ?mail( address)?|prolific p?id",
    # A column of one rater's labels.
    "one_rater": _having(rf"({_PERSON}|human|user|ann|anno|annot) (\d+|[a-z])")
    + rf"|({_PERSON}|human|annot|anno) (?!(labels|ratings|scores|votes|ids?|names?)$)\w+"
    + r"|(.* )?[ra] \d+( .*)?",
    "one_case": rf"(q|question|{_CASE}|sentence|text|pair|trial) \d+\b.*",
    "label": r"(.* )?(label|answer|class|category|intent|verdict|rating|score|grade|tag|vote"
    r"|annotation|judge?ment|decision|choice|sentiment)s?( \d+)?",
    "question": r"(question|aspect|criterion|criteria|dimension|metric|attribute|variable)"
    r"( (id|name|type))?",
    "aspect": rf"(.* )?({_ASPECT})( score| rating| \d+)?",
    "labelled_at": r"(label+ed|annotated|submitted|updated|created)( (at|on))?|timestamp|date|time"
    r"|(answered|rated|judged|coded) (at|on)",
    "derived": _having(
        r"maj|majority|consensus|(dis)?agree(d|ment|s)?|counts?|total|mean|average|avg|median|sum"
        r"|std|sd|diff|match|aggregated?|resolved|reconciled|entropy|kappa|num|n"
    ),
    "reference": _having(r"gold\w*|final|reference|adjudicat\w+|truth|true label|expected"),
    "model": _having(rf"{_MODEL_FAMILY}|llms?|models?|preds?|predict\w*|auto|automat\w+|machine"),
    "remark": r"(.* )?(comments?|notes?|remarks?|memo|feedback)( \w+)?",
    "reasoning": _having(r"reason\w*|rationale|explanation|justification|critique"),
    "effort": _having(
        r"conf|confiden\w+|certainty|sure|time|seconds?|secs?|ms|minutes?|duration|round|elapsed"
        r"|rt|date|timestamp|batch|session|progress|finished|status|trust|version"
    ),
    "system": _having(r"sys|system|baseline|ours|method|condition|variant|turn|sentence|segment"),
    "people": _having(rf"humans?|people|manual|crowd|({_PERSON})s?(?<!judge)(?<!judges)"),
    "place": _having(r"order|position|rank|index|trial"),
    "human": _having(r"humans?|experts?"),
    "judge": _having(r"judge|ai"),
    "personal": _having(r"ip|ipaddress|e ?mail|phone|address|latitude|longitude"),
    "batch": _having(r"batch|round|pilot|part|wave|week|day|phase|train|dev|test|val|v \d+"),
}
_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_])")


@lru_cache(maxsize=20_000)
def is_named(name: str, *kinds: str) -> bool:
    """Tells whether a name suggests any of these kinds, which are keys of `_PATTERNS`."""
    words = "index" if name == "(column 1)" else _words(name)  # a data frame's has no name
    return any(re.fullmatch(_PATTERNS[kind], words) for kind in kinds)


def is_models_file(path: PurePath, has_reasoning: bool = False) -> bool:
    """Tells whether a file's name suggests a model. `judge1.csv` is as often a person's."""
    is_machine_written = has_reasoning or ".json" in path.name.lower()
    return is_named(path.stem, "model") or ("judge" in fold(path.stem) and is_machine_written)


def stem_of(name: str) -> str:
    """Returns what `score_1`, `score2` and `score B` have in common."""
    return re.sub(r"[ _.-]*[0-9]+|[ _.-][a-zA-Z]$", "", name).casefold()


def numbered_rater(name: str) -> str:
    """Returns `rater 1` for `rater1_revised` and for `Rater 1`, and any other name as it is."""
    found = re.search(rf"\b({_PERSON}) (\d+|[a-z])\b", _words(name))
    return found[0] if found else name


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _BREAK.sub(" ", name.removeprefix("data.")).lower()))


def common_start(names: Sequence[str]) -> str:
    """Returns what all the names begin with, short of any number that it ends in."""
    return commonprefix(names).rstrip("0123456789")  # noqa: RUF071  by character is meant


def roles_by_name(raters: list[str]) -> dict[str, str]:
    """Returns the role of each rater whose name is a model's or a reference's."""
    roles = {n: role for n in raters for role in ("model", "reference") if is_named(n, role)}
    roles |= {name: "model" for name in raters if _MODEL_SIZE.fullmatch(name)}
    if any(is_named(name, "human") for name in raters):  # then whoever is a judge is none
        roles |= {n: "model" for n in raters if is_named(n, "judge") and not is_named(n, "human")}
    if "model" in roles.values():  # among people alone, Claude is one of them
        roles |= {name: "model" for name in raters if name.casefold() == "claude"}
    return roles
