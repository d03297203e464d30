"""How far a glide has seen film, when its side is not known yet."""

from dataclasses import dataclass

PAST_FILM_UM = 1000  # with none in focus, before the glide gives up; most holes are narrower


@dataclass
class FilmEnd:
    film_um: float  # along Y

    def is_passed(self, y_um: float) -> bool:
        return abs(y_um - self.film_um) > PAST_FILM_UM
