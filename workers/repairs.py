"""Mend the slips in generated Python that have one sure fix, which costs less than asking again."""

import ast
import re
from collections.abc import Collection, Sequence

from orchestrator.syntax import parse

_MODULES = "csv glob itertools json math os random re scipy shutil sqlite3 statistics string sys"
_HOMES = {
    "collections": "Counter defaultdict",
    "pathlib": "Path",
    "scipy": "stats",
    "scipy.stats": "anderson chi2_contingency f_oneway kendalltau kruskal kstest kurtosis linregress mannwhitneyu "
    "normaltest pearsonr shapiro skew spearmanr ttest_1samp ttest_ind ttest_rel wilcoxon zscore",
    "sklearn.cluster": "DBSCAN KMeans",
    "sklearn.decomposition": "PCA",
    "sklearn.ensemble": "IsolationForest RandomForestClassifier RandomForestRegressor",
    "sklearn.impute": "KNNImputer SimpleImputer",
    "sklearn.linear_model": "Lasso LinearRegression LogisticRegression Ridge",
    "sklearn.metrics": "accuracy_score confusion_matrix f1_score mean_absolute_error mean_squared_error "
    "precision_score r2_score recall_score roc_auc_score",
    "sklearn.model_selection": "cross_val_score train_test_split",
    "sklearn.preprocessing": "LabelEncoder MinMaxScaler OneHotEncoder PolynomialFeatures StandardScaler",
    "sklearn.tree": "DecisionTreeClassifier DecisionTreeRegressor",
}
_IMPORTS = {
    "plt": "import matplotlib.pyplot as plt",
    **{name: f"from {module} import {name}" for module, names in _HOMES.items() for name in names.split()},
    **{name: f"import {name}" for name in _MODULES.split()},
}
_ASKS_TO_DROP = re.compile(r"\b(?:clean|complete|delet|discard|drop|remov)", re.IGNORECASE)
_LOAD = re.compile(r"^df = read_table\(.*\)$", re.MULTILINE)


def with_imports(code: str, defined: Collection[str]) -> str:
    """Add the customary imports that the code takes for granted."""
    used: dict[str, None] = {}
    bound = set(defined)
    for node in _nodes(code):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            used[node.id] = None
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        else:
            bound.update(str(getattr(node, field, "")) for field in ("id", "arg", "name"))
    return "\n".join([*(_IMPORTS[name] for name in used if name in _IMPORTS and name not in bound), code])


def with_columns(code: str, columns: Sequence[str]) -> str:
    """Respell a column that differs from exactly one real one only in case, spacing or marks."""
    read: set[str] = set()
    made: set[str] = set()
    for node in _nodes(code):
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            made |= _texts(node.slice)
        elif isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name) and node.value.id == "df":
            read |= _texts(node.slice)
        elif isinstance(node, ast.keyword) and node.arg in ("columns", "name"):
            return code  # it names columns itself
    for wrong in sorted(read - made - set(columns)):
        meant = [column for column in columns if _bare(column) == _bare(wrong)]
        if len(meant) == 1 and ".columns" not in code:
            code = code.replace(f"'{wrong}'", repr(meant[0])).replace(f'"{wrong}"', repr(meant[0]))
    return code


def with_narrow_dropna(code: str, columns: Sequence[str], task: str) -> str:
    """A bare `df.dropna()` loses rows for gaps in columns that play no part, and so changes the answer unasked."""
    used = _named_in(code, columns)
    if not used or _ASKS_TO_DROP.search(task):
        return code
    return re.sub(r"^df = df\.dropna\(\)$", lambda _: f"df = df.dropna(subset={used!r})", code, flags=re.MULTILINE)


def without_gaps(code: str, gappy: Sequence[str]) -> tuple[str, list[str]] | None:
    """The code, leaving out the rows with a gap in one of the `gappy` columns that it uses; and those columns."""
    columns = _named_in(code, gappy)
    load = _LOAD.search(code)
    if not (columns and load):
        return None
    return f"{code[: load.end()]}.dropna(subset={columns!r}){code[load.end() :]}", columns


def _named_in(code: str, columns: Sequence[str]) -> list[str]:
    named = {text for node in _nodes(code) if isinstance(node, ast.Constant) for text in _texts(node)}
    return [column for column in columns if column in named]


def _nodes(code: str) -> list[ast.AST]:
    return list(ast.walk(parse(code) or ast.Module([], [])))


def _texts(node: ast.AST) -> set[str]:
    parts = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
    return {part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)}


def _bare(name: str) -> str:
    return re.sub(r"[\s_.()-]", "", name).casefold()
