"""How every printable page is rendered, so that users' text is escaped in all of them."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from smearscan.analysis.record.wording import DISCLAIMER


def _css_text(text: str) -> str:
    """For a CSS string, which HTML escaping does not protect."""
    return "".join(f"\\{ord(character):06x}" for character in text)


def page_templates(folder: Path) -> Environment:
    templates = Environment(
        loader=FileSystemLoader([folder, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["css_text"] = _css_text
    templates.globals["disclaimer"] = DISCLAIMER
    return templates
