"""Reviews in format 1 hold a lab's sub-labels in lower case. The lab's file still has their spelling."""

from smearscan.analysis.record.lab import LabSettings
from smearscan.analysis.record.review_entries import Entry, LabCopied, Reclassified


def respelt(entry: Entry, lab: LabSettings) -> Entry:
    """With "cll cell" as "CLL cell", if that is how `lab` has it."""
    spelling = {word.lower(): word for word in lab.sub_labels}
    if isinstance(entry, Reclassified):
        return entry.model_copy(update={"sub_label": spelling.get(entry.sub_label, entry.sub_label)})
    if isinstance(entry, LabCopied):
        words = {spelling.get(word, word): label for word, label in entry.lab.sub_labels.items()}
        return entry.model_copy(update={"lab": entry.lab.model_copy(update={"sub_labels": words})})
    return entry
