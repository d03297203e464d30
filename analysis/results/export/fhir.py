"""A FHIR R4 Bundle: a DiagnosticReport, an Observation for each result, and the Specimen."""

import json
import uuid
from typing import Any

from smearscan.analysis.results.export.codes import PANEL_LOINC, PANEL_NAME
from smearscan.analysis.results.export.observations import Observation
from smearscan.analysis.results.export.outgoing import Outgoing
from smearscan.analysis.results.platelet_estimate import Bounds

_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem/"

Resource = dict[str, Any]


def _coded(system: str, code: str) -> Resource:
    return {"coding": [{"system": _TERMINOLOGY + system, "code": code}]}


def _loinc(code: str, name: str) -> Resource:
    return {"coding": [{"system": "http://loinc.org", "code": code}], "text": name}


def _quantity(value: float, unit: str) -> Resource:
    return {"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": unit}


def _range(low: float, high: float, unit: str) -> Resource:
    return {"low": _quantity(low, unit), "high": _quantity(high, unit)}


def _value(value: float | str | Bounds | None, unit: str) -> Resource:
    if isinstance(value, Bounds):
        if value.high is None:
            return {"valueQuantity": _quantity(value.low, unit) | {"comparator": ">="}}
        return {"valueRange": _range(value.low, value.high, unit)}
    if isinstance(value, str):
        return {"valueString": value}
    return {} if value is None else {"valueQuantity": _quantity(value, unit)}


def _id(sent: Outgoing, part: str) -> str:
    """The same for every export of a run, so that a corrected result replaces the earlier one."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"smearscan:{sent.run_id}/{part}"))


def _reference(sent: Outgoing, part: str) -> Resource:
    return {"reference": f"urn:uuid:{_id(sent, part)}"}


def _observation(observation: Observation, sent: Outgoing) -> Resource:
    resource = {
        "resourceType": "Observation",
        "id": _id(sent, observation.code),
        "status": "entered-in-error" if observation.value is None else sent.standing,
        "category": [_coded("observation-category", "laboratory")],
        # A lab's own word is in no code system, and FHIR takes it as text.
        "code": _loinc(observation.loinc, observation.name)
        if observation.loinc
        else {"text": observation.name},
        "effectiveDateTime": sent.observed_at.isoformat(),
        "specimen": _reference(sent, "specimen"),
        **_value(observation.value, observation.unit),
    }
    if observation.limits:
        resource["referenceRange"] = [_range(*observation.limits, observation.unit)]
    if observation.mark:
        resource["interpretation"] = [_coded("v3-ObservationInterpretation", observation.mark)]
    if observation.note:
        resource["note"] = [{"text": observation.note}]
    return resource


def _report(sent: Outgoing) -> Resource:
    resource = {
        "resourceType": "DiagnosticReport",
        "id": _id(sent, "report"),
        "identifier": [{"system": "urn:ietf:rfc:3986", "value": f"urn:uuid:{sent.run_id}"}],
        "status": "partial" if sent.standing == "preliminary" else sent.standing,
        "category": [_coded("v2-0074", "HM")],
        "code": _loinc(PANEL_LOINC, PANEL_NAME),
        "effectiveDateTime": sent.observed_at.isoformat(),
        "specimen": [_reference(sent, "specimen")],
        "result": [_reference(sent, observation.code) for observation in sent.observations],
        "conclusion": "\n".join(sent.notes),
    }
    if sent.signature:
        resource["issued"] = sent.signature.at.isoformat()
        resource["resultsInterpreter"] = [{"display": sent.signature.by}]
    return resource


def fhir_bundle(sent: Outgoing) -> str:
    specimen = {
        "resourceType": "Specimen",
        "id": _id(sent, "specimen"),
        "accessionIdentifier": {"value": sent.sample},
        "type": _coded("v2-0487", "BLD"),
    }
    resources = [_report(sent), *(_observation(each, sent) for each in sent.observations), specimen]
    test_mark = {"meta": {"security": _coded("v3-ActReason", "HTEST")["coding"]}} if sent.simulated else {}
    entries = [{"fullUrl": f"urn:uuid:{each['id']}", "resource": each | test_mark} for each in resources]
    bundle = {"resourceType": "Bundle", **test_mark, "type": "collection", "entry": entries}
    return json.dumps(bundle, indent=2) + "\n"
