"""The names of what is measured."""

MEASURES = {
    "e_t": "training error",
    "e_g": "generalisation error",
    "rho_f": "generalisation factor",
    "diversity": "diversity",
    "error_rate": "misclassified share",
    "train_error_rate": "misclassified share in training",
    "e_v": "validation error",
}

SQUARED_ERRORS = ("e_t", "e_g", "e_v")

TRACES = ("e_t", "e_g", "diversity")

MEMBER_MEASURES = ("e_t", "e_g", "error_rate", "train_error_rate")

# Only some runs have these, and plug-ins add more. The value says whether it is traced.
OPTIONAL_MEASURES = {"disagreement": False, "niches": True, "saturation": True}
