"""HL7 v2.5.1 ORU^R01."""

import uuid
from datetime import datetime

from smearscan.analysis.results.export.codes import PANEL_LOINC, PANEL_NAME
from smearscan.analysis.results.export.observations import Observation
from smearscan.analysis.results.export.outgoing import Outgoing
from smearscan.analysis.results.platelet_estimate import Bounds

STATUS_CODES = {"preliminary": "R", "final": "F", "corrected": "C"}
WITHDRAWN = "D"  # "deletes the OBX record", in table 0085

_ESCAPES = {code: f"\\X{code:02X}\\" for code in (*range(32), 127)} | {
    ord(character): f"\\{letter}\\" for character, letter in zip("|^&~\\", "FSTRE", strict=True)
}


def _text(text: str) -> str:
    return text.translate(_ESCAPES)


def _time(at: datetime) -> str:
    return f"{at:%Y%m%d%H%M%S%z}"


def _number(value: float) -> str:
    return f"{value:.4f}".rstrip("0").rstrip(".")


def _segment(name: str, fields: dict[int, object]) -> str:
    """Fields go by their numbers in the standard, in which the first bar is MSH-1."""
    numbers = range(2 if name == "MSH" else 1, max(fields) + 1)
    return "|".join([name, *(str(fields.get(number, "")) for number in numbers)]).rstrip("|")


def _notes(notes: list[str]) -> list[str]:
    return [_segment("NTE", {1: number, 2: "L", 3: _text(note)}) for number, note in enumerate(notes, 1)]


def _value(value: float | str | Bounds | None) -> str:
    if isinstance(value, Bounds):  # as SN: comparator, number, separator, number
        return f">=^{value.low}" if value.high is None else f"^{value.low}^-^{value.high}"
    return _number(value) if isinstance(value, int | float) else _text(value or "")


def _observation(number: int, observation: Observation, sent: Outgoing) -> list[str]:
    value, unit = observation.value, observation.unit
    fields: dict[int, object] = {
        1: number,
        2: "SN" if isinstance(value, Bounds) else "NM" if unit else "ST",
        3: f"{_text(observation.code)}^{_text(observation.name)}^{'LN' if observation.loinc else 'L'}",
        5: _value(value),
        6: f"{unit}^^UCUM" if unit else "",
        7: "-".join(map(_number, observation.limits or ())),
        8: observation.mark,
        11: WITHDRAWN if value is None else STATUS_CODES[sent.standing],
        14: _time(sent.observed_at),
        16: f"^{_text(sent.signature.by)}" if sent.signature else "",
    }
    return [_segment("OBX", fields), *_notes([observation.note] if observation.note else [])]


def hl7_message(sent: Outgoing) -> str:
    sample, now = _text(sent.sample), datetime.now().astimezone()
    header: dict[int, object] = {
        2: "^~\\&",
        3: "SMEARSCAN",
        7: _time(now),
        9: "ORU^R01^ORU_R01",
        10: uuid.uuid4().hex[:20],
        11: "T" if sent.simulated else "P",
        12: "2.5.1",
        18: "UNICODE UTF-8",
    }
    request: dict[int, object] = {
        1: 1,
        2: sample,
        3: f"{sent.run_id}^SMEARSCAN",
        4: f"{PANEL_LOINC}^{PANEL_NAME}^LN",
        7: _time(sent.observed_at),
        22: _time(sent.signature.at if sent.signature else now),
        24: "HM",
        25: STATUS_CODES[sent.standing],
        32: f"&{_text(sent.signature.by)}" if sent.signature else "",
    }
    segments = [
        _segment("MSH", header),
        # We know no patient. Our own authority keeps the sample ID from being taken for a record number.
        _segment("PID", {1: 1, 3: f"{sample}^^^SMEARSCAN^U", 5: "^^^^^^U"}),
        _segment("OBR", request),
        *_notes(sent.notes),
    ]
    for number, observation in enumerate(sent.observations, 1):
        segments += _observation(number, observation, sent)
    segments.append(_segment("SPM", {1: 1, 2: sample, 4: "BLD^Whole blood^HL70487"}))
    return "".join(f"{segment}\r" for segment in segments)
