"""Redoes both papers' experiments on our images, measures the shipped models, and prints Markdown."""

import gram_schmidt_tables
import ict_tables
import shipped_tables
from image_sets import argument_parser
from threadpoolctl import threadpool_limits

PARTS = ("segmentation", "shipped", "gram-schmidt", "ict")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        if "segmentation" in arguments.only:
            shipped_tables.print_segmentation(arguments.data)
        if "shipped" in arguments.only:
            shipped_tables.print_recognition(arguments.data)
        if "gram-schmidt" in arguments.only:
            gram_schmidt_tables.print_tables(arguments.data / "cells" / "pbc", arguments.cache)
        if "ict" in arguments.only:
            ict_tables.print_tables(arguments.data / "cells", arguments.cache)


if __name__ == "__main__":
    main()
