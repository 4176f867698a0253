"""The site, Python in the page, the slides and the PDFs. To Sphinx, an extension."""

from typing import Any

EDITIONS = {"en": "", "zh": "zh"}  # each with its folder in the site


def setup(app: Any) -> dict[str, Any]:
    from tfx_course.publishing import (
        extension,  # the page imports `browser`, and has no Sphinx
    )

    return extension.setup(app)
