"""What the two papers report. All rates are in percent."""

from core.verification.methods import Enhancer

NOISES = ("white", "canteen", "babble", "car", "fan")  # in the order of Thomsen's tables 2 to 6
SNRS = (0, 5, 10, 15, 20, None)  # None is clean speech
LOW_SNRS = (0, 5, 10)
ENHANCERS: tuple[Enhancer, ...] = ("ssub", "mmse", "wiener", "nnsc_basic")
COLUMNS: tuple[Enhancer, ...] = ("none", *ENHANCERS)

# Thomsen et al., table 1: a row for each of SNRS, a column for each of ENHANCERS.
GAINS = (
    (9.17, 11.11, 12.03, 35.03),
    (19.41, 9.73, 22.38, 33.90),
    (21.78, 7.00, 25.47, 26.93),
    (21.44, -5.89, 21.31, 17.40),
    (12.75, -22.11, 13.37, 1.25),
    (-76.13, -38.13, 4.80, -15.36),
)

# Their tables 2 to 6: a row for each of SNRS, a column for each of COLUMNS.
EERS = {
    "white": (
        (38.70, 33.21, 30.36, 33.21, 23.57),
        (28.21, 22.58, 22.61, 20.35, 17.40),
        (18.57, 15.36, 18.21, 13.57, 12.78),
        (11.79, 11.81, 15.00, 10.40, 10.71),
        (9.29, 9.29, 13.21, 8.57, 10.36),
        (7.50, 13.21, 10.36, 7.14, 7.09),
    ),
    "canteen": (
        (30.00, 28.57, 29.64, 27.86, 23.93),
        (23.95, 18.93, 21.11, 19.69, 17.56),
        (17.42, 12.68, 15.51, 13.27, 13.93),
        (12.50, 9.51, 13.57, 9.12, 10.71),
        (9.45, 7.50, 11.71, 8.21, 9.29),
        (7.50, 13.21, 10.36, 7.14, 10.10),
    ),
    "babble": (
        (36.79, 36.07, 38.37, 34.79, 34.82),
        (26.79, 24.29, 29.64, 23.28, 28.75),
        (18.38, 15.36, 19.64, 15.00, 21.41),
        (13.79, 9.75, 13.57, 11.79, 16.60),
        (10.00, 8.21, 12.50, 8.55, 13.99),
        (7.50, 13.21, 10.36, 7.14, 12.14),
    ),
    "car": (
        (22.97, 20.49, 21.07, 19.64, 7.86),
        (20.57, 15.00, 18.22, 14.67, 7.63),
        (16.17, 12.86, 13.93, 11.28, 7.61),
        (12.18, 10.00, 12.14, 8.93, 7.14),
        (9.29, 9.64, 10.20, 7.86, 7.13),
        (7.50, 13.21, 10.36, 7.14, 7.14),
    ),
    "fan": (
        (29.86, 25.64, 21.25, 24.21, 16.52),
        (24.47, 19.64, 20.52, 18.48, 12.50),
        (20.19, 14.64, 17.14, 14.54, 10.70),
        (15.69, 10.00, 15.00, 11.53, 9.02),
        (11.07, 7.86, 12.14, 9.29, 7.45),
        (7.50, 13.21, 10.36, 7.14, 6.79),
    ),
}

# Padilla and Quatieri give their results as figures; these are the values that their text states.
SUBTRACTION_SNRS = (5, 10, 15, 20, 25)
SUBTRACTION_COLUMNS: tuple[Enhancer, ...] = ("none", "hard_ss", "soft_ss")
FEATURE_SNR_GAP = 2.0  # dB, soft over hard
SOFT_RELATIVE_GAIN = 21.0
HARD_HELPS_BELOW = 14  # dB
HARD_CHANGES = ("about -4", "about -4", "about +5", "about +5", "about +5")
SOFT_CHANGES = ("about -9", "-4 to -9", "about -4", "about -4", "about -4")
