"""Add the imports that generated Python takes for granted, which costs less than asking again."""

import ast
from collections.abc import Collection

from orchestrator.plugin import parse_python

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


def with_imports(code: str, defined: Collection[str]) -> str:
    if (tree := parse_python(code)) is None:
        return code
    used: dict[str, None] = {}
    bound = set(defined)
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            used[node.id] = None
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        else:
            bound.update(str(getattr(node, field, "")) for field in ("id", "arg", "name"))
    return "\n".join([*(_IMPORTS[name] for name in used if name in _IMPORTS and name not in bound), code])
