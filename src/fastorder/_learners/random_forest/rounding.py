"""How the installed scikit-learn rounds a split's score, which decides its ties."""

from functools import cache

from sklearn.tree import DecisionTreeClassifier


@cache
def fuses_products() -> bool:
    """Whether it was compiled with fused multiply-add, as it is for Apple's ARM processors.

    The two cuts of these rows mirror each other. They tie, and the first wins, unless the product
    for the right side is left unrounded.
    """
    X, y, weights = [[0], [0], [1], [2], [2]], [0, 1, 0, 0, 1], [2, 1, 2, 2, 1]
    stump = DecisionTreeClassifier(max_depth=1, random_state=0).fit(X, y, weights)
    return bool(stump.tree_.threshold[0] > 1)
