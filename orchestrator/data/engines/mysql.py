"""What is particular to MySQL and MariaDB."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.data.engines.servers import DividedByZero, Kind, ServerError, StoredColumn, StoredTable, TimedOut
from orchestrator.data.engines.watchdog import Watchdog, stop_statements
from orchestrator.data.readers.server_settings import begin_reading

_FORMS = {
    "float": "CAST({0} AS DOUBLE)",
    "int": "CAST({0} AS SIGNED)",
    "wide": "{0}",
    "bool as int": "{0}",
    "text": "CAST({0} AS CHAR CHARACTER SET utf8mb4)",
    "date": "CAST({0} AS DATE)",
    "timestamp": "CAST({0} AS DATETIME(6))",
    "quotient": "({0} DIV {1})",
    "join texts": "CONCAT({0}, {1})",
    "lower": "LOWER({0})",
    "upper": "UPPER({0})",
    "year": "YEAR({0})",
    "quarter": "QUARTER({0})",
    "month": "MONTH({0})",
    "week": "WEEK({0}, 3)",
    "day": "DAYOFMONTH({0})",
    "doy": "DAYOFYEAR({0})",
    "dow": "(DAYOFWEEK({0}) - 1)",
    "isodow": "(WEEKDAY({0}) + 1)",
    "hour": "HOUR({0})",
    "minute": "MINUTE({0})",
    "start of year": "CAST(DATE_FORMAT({0}, '%Y-01-01') AS DATETIME)",
    "start of quarter": "(CAST(DATE_FORMAT({0}, '%Y-01-01') AS DATETIME) + INTERVAL (QUARTER({0}) - 1) QUARTER)",
    "start of month": "CAST(DATE_FORMAT({0}, '%Y-%m-01') AS DATETIME)",
    "start of week": "(CAST(DATE({0}) AS DATETIME) - INTERVAL WEEKDAY({0}) DAY)",
    "start of day": "CAST(DATE({0}) AS DATETIME)",
    "days between": "DATEDIFF({1}, {0})",
    "later": "({0} + INTERVAL {1} {2})",
    "utc now": "UTC_TIMESTAMP()",
    "format": "CONVERT(DATE_FORMAT({0}, {1}) USING utf8mb4)",
    "%Y": "%Y",
    "%m": "%m",
    "%d": "%d",
    "%H": "%H",
    "%M": "%i",
    "%S": "%s",
    "%A": "%W",
    "%B": "%M",
    "gaps first": "{0} IS NOT NULL, {0} {1}",
    "gaps last": "{0} IS NULL, {0} {1}",
    "key of group": "MIN({0})",  # HAVING does not see the columns within a key
    "min of bool": "MIN({0})",
    "max of bool": "MAX({0})",
}
# A date with a zero in it is no date. Comparing it with its month's last day also finds 30 February.
_REAL_DATE = "(CASE WHEN YEAR({0}) > 0 AND DAYOFMONTH({0}) BETWEEN 1 AND DAYOFMONTH(LAST_DAY({0})) THEN {0} END)"
_TYPES: dict[str, tuple[Kind, str]] = {
    "decimal": ("decimal", "{0}"),
    "double": ("float", "{0}"),
    "float": ("float", "CAST(CAST({0} AS CHAR) AS DOUBLE)"),  # or 0.1 becomes 0.10000000149
    "year": ("int", "CAST({0} AS SIGNED)"),
    "date": ("date", _REAL_DATE),
    "datetime": ("timestamp", _REAL_DATE),
    "timestamp": ("timestamp", _REAL_DATE),
    "time": ("other", "{0}"),
}
_INTEGERS = ("tinyint", "smallint", "mediumint", "int", "bigint", "bit")
_PLAIN_TEXTS = ("char", "varchar", "tinytext", "text", "mediumtext", "longtext")
_OTHER_TEXTS = ("enum", "set", "json", "uuid", "inet4", "inet6")
_IN_REACH = """(table_schema = DATABASE()
    OR DATABASE() IS NULL AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema'))"""
_RELATIONS = f"""SELECT table_schema, table_name, DATABASE() IS NOT NULL, table_rows,
    IF(table_type = 'VIEW', '', table_comment)
FROM information_schema.tables WHERE {_IN_REACH} AND table_type != 'SEQUENCE' ORDER BY 1, 2"""
_COLUMNS = f"""SELECT table_schema, table_name, column_name, column_type, data_type, collation_name, column_comment
FROM information_schema.columns WHERE {_IN_REACH} ORDER BY ordinal_position"""
_KEYS = f"""SELECT table_schema, table_name, column_name,
    referenced_table_schema, referenced_table_name, referenced_column_name
FROM information_schema.key_column_usage
WHERE {_IN_REACH} AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL) ORDER BY ordinal_position"""
_MOST_SEARCHED = 200_000  # rows of a table in which a TINYINT(1) is tested for being a boolean
_TIMED_OUT = (1969, 3024)  # MariaDB's code and MySQL's
_DIVIDED_BY_ZERO = 1365
_CUT_SHORT = (1301, 1441, 1916, 1931)  # warnings that a value or the result is not what was asked for


@dataclass(frozen=True, slots=True)
class MySQLDialect:
    is_mariadb: bool
    mixes_windows = False  # MariaDB may sort the rows once for windows that need different orders

    @property
    def title(self) -> str:
        return "MariaDB" if self.is_mariadb else "MySQL"

    @property
    def forms(self) -> dict[str, str]:
        """The usual collations ignore case, accents and spaces at the end."""
        collation = "utf8mb4_nopad_bin" if self.is_mariadb else "utf8mb4_0900_bin"
        return _FORMS | {"exact": f"({{0}} COLLATE {collation})"}

    def name(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def text(self, text: str) -> str:
        if "\\" in text:
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return "'" + text.replace("'", "''") + "'"


class MySQL:
    title = "MySQL or MariaDB"
    advice = "Install the extra `mysql`, or run: pip install PyMySQL"
    driver = "mysql+pymysql"

    def __init__(self) -> None:
        self._watchdog = Watchdog()

    def settings(self, seconds: int) -> dict[str, Any]:
        """For the driver. `seconds` is the wait for a connection."""
        return {"connect_timeout": seconds, "read_timeout": seconds, "charset": "utf8mb4", "local_infile": False}

    @contextlib.contextmanager
    def link(self, connection: Any, timeout: float) -> Iterator["MySQLLink"]:
        dialect = MySQLDialect(connection.dialect.is_mariadb)
        if connection.dialect.server_version_info < ((10, 4) if dialect.is_mariadb else (8, 0, 17)):
            raise ServerError("the server is too old: MySQL 8.0.17, MariaDB 10.4 or a later one is needed")
        begin_reading(connection)
        if dialect.is_mariadb:
            connection.exec_driver_sql(f"SET SESSION max_statement_time = {max(0.001, timeout):.3f}")
        else:
            connection.exec_driver_sql(f"SET SESSION max_execution_time = {max(1, round(timeout * 1000))}")
        _, login = connection.dialect.create_connect_args(connection.engine.url)
        driver = connection.connection.driver_connection
        link = MySQLLink(dialect, driver, login)
        with self._watchdog.watching(login, link.number), _waiting_longer(driver, timeout):
            yield link

    def close(self) -> None:
        self._watchdog.close()


class MySQLLink:
    zone = "UTC"  # no column is `zoned`: a TIMESTAMP comes as the time on the server's clock

    def __init__(self, dialect: MySQLDialect, connection: Any, login: dict[str, Any]) -> None:
        self.dialect = dialect
        self.number: int = connection.thread_id()
        self._connection = connection
        self._login = login

    def rows(self, statement: str) -> list[Sequence[Any]]:
        import pymysql

        try:
            with self._connection.cursor() as cursor:
                cursor.execute(statement)
                rows = list(cursor.fetchall())
                warnings = self._connection.show_warnings() if cursor.warning_count else ()
        except pymysql.Error as error:
            if error.args[0] in _TIMED_OUT:
                raise TimedOut(error.args[-1]) from None
            raise ServerError(error.args[-1] or "the connection was lost") from None
        for _, code, message in warnings:
            if code == _DIVIDED_BY_ZERO:
                raise DividedByZero(message)
            if code in _CUT_SHORT:
                raise ServerError(message)
        return rows

    def tables(self) -> list[StoredTable]:
        tables = {}
        for schema, name, is_default, estimate, comment in self.rows(_RELATIONS):
            tables[schema, name] = StoredTable(schema, name, bool(is_default), estimate or 0, comment or "")
        references = {}
        for schema, table, name, *target in self.rows(_KEYS):
            if target[0]:
                references[schema, table, name] = target
            elif (schema, table) in tables:
                tables[schema, table].key.append(name)
        for schema, table, name, declared, base, collation, comment in self.rows(_COLUMNS):
            if (schema, table) not in tables:
                continue
            column = self._column(name, declared, base, collation)
            column = replace(column, comment=comment, references=references.get((schema, table, name), ()))
            if declared == "tinyint(1)" and self._is_flag(tables[schema, table], name):
                column = replace(column, kind="bool")
            tables[schema, table].columns.append(column)
        return list(tables.values())

    def cancel(self) -> None:
        stop_statements(self._login, [self.number])

    def _column(self, name: str, declared: str, base: str, collation: str | None) -> StoredColumn:
        if base in _INTEGERS:
            return _integer_column(name, declared, base)
        if base in _PLAIN_TEXTS or base in _OTHER_TEXTS:
            reading = self.dialect.forms["exact"].format("CONVERT({0} USING utf8mb4)")
            return StoredColumn(name, declared, "text", reading, f"text {collation}" if base in _PLAIN_TEXTS else "")
        kind, reading = _TYPES.get(base, ("other", "{0}"))
        return StoredColumn(name, declared, kind, reading, kind if reading == _REAL_DATE else "")

    def _is_flag(self, table: StoredTable, column: str) -> bool:
        """BOOLEAN is only another name for TINYINT(1), which may also hold a rating from 1 to 5."""
        name = self.dialect.name
        others = f"SELECT 1 FROM {name(table.schema)}.{name(table.name)} WHERE {name(column)} NOT IN (0, 1) LIMIT 1"
        try:
            return table.estimate <= _MOST_SEARCHED and not self.rows(others)
        except ServerError:
            return False


@contextlib.contextmanager
def _waiting_longer(driver: Any, seconds: float) -> Iterator[None]:
    """PyMySQL has one limit for a server's greeting and for its results, and no public way to change it."""
    usual = driver._read_timeout
    driver._read_timeout = usual + seconds
    try:
        yield
    finally:
        driver._read_timeout = usual


def _integer_column(name: str, declared: str, base: str) -> StoredColumn:
    """Arithmetic with an unsigned number fails below zero."""
    if declared == "bit(1)":
        return StoredColumn(name, declared, "bool", "({0} = 1)")
    if base == "bit" or (base == "bigint" and "unsigned" in declared):
        return StoredColumn(name, declared, "int", "CAST({0} AS DECIMAL(20))", "int")
    if "unsigned" in declared:
        return StoredColumn(name, declared, "int", "CAST({0} AS SIGNED)", "int")
    return StoredColumn(name, declared, "int", family="int")
