"""Colours, as CSS and matplotlib both read them."""

from colorsys import hls_to_rgb

INK, NOISE = "#1c2330", "#aab1bc"
BLUE, ORANGE, GREEN = "#2f6fd0", "#e8851c", "#1f9e7a"

_FIRST = (BLUE, ORANGE, GREEN, "#d6456b", "#8a5cd0", "#c9a800", "#3bb3d6", "#8f5b3a", "#e57fc4", "#7aa82b")
_GOLDEN_TURN = 0.381966


def colour(place: int) -> str:
    """The colour of a cluster or class. After ten chosen ones, each is far in hue and lightness from the last."""
    if place < len(_FIRST):
        return _FIRST[place]
    channels = hls_to_rgb(place * _GOLDEN_TURN % 1, (0.34, 0.47, 0.6)[place % 3], 0.62)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def cluster_colours(names: list[str], with_noise: bool) -> list[str]:
    """CLTree's last name is noise."""
    return [*map(colour, range(len(names) - with_noise)), *[NOISE] * with_noise]


def wash(tint: str, strength: float) -> str:
    """A style that tints a cell, from not at all at 0 to as dark as text can be read on at 1."""
    return f"background:{tint}{round(165 * min(strength, 1)):02x}" if strength > 0 else ""
