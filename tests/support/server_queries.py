"""Queries that must give one result on DuckDB, PostgreSQL and MariaDB. Each row's order counts under ORDER BY."""

# By column: its type in DuckDB, in PostgreSQL and in MariaDB. The servers' collations ignore what DuckDB's does not.
TABLES = {
    "orders": {
        "id": ("BIGINT", "int PRIMARY KEY", "int unsigned PRIMARY KEY"),
        "who": ("BIGINT", "smallint", "smallint"),
        "qty": ("BIGINT", "int", "int"),
        "price": ("DOUBLE", "float8", "double"),
        "ratio": ("DOUBLE", "real", "float"),
        "total": ("DECIMAL(12, 2)", "numeric", "decimal(12, 2)"),
        "fee": ("DECIMAL(12, 2)", "money", "decimal(12, 2) unsigned"),
        "name": ("VARCHAR", "text COLLATE loose", "varchar(30) COLLATE utf8mb4_general_ci, KEY (name)"),
        "state": ("VARCHAR", "state", "enum('paid', 'open', 'Late')"),
        "rush": ("BOOLEAN", "boolean", "boolean"),
        "day": ("DATE", "date", "date"),
        "seen": ("TIMESTAMP", "timestamp", "datetime(6)"),
        "meta": ("VARCHAR", "jsonb", "json"),
    },
    "people": {
        "id": ("BIGINT", "bigint PRIMARY KEY", "bigint unsigned PRIMARY KEY"),
        "name": ("VARCHAR", 'varchar(30) COLLATE "en-x-icu"', "varchar(30) CHARACTER SET latin1"),
        "code": ("VARCHAR", "char(4)", "char(4)"),
    },
    "nothing": {
        "n": ("BIGINT", "int", "int"),
        "x": ("DECIMAL(9, 2)", "numeric(9, 2)", "decimal(9, 2)"),
        "day": ("DATE", "date", "date"),
        "word": ("VARCHAR", "text", "text"),
    },
}
ROWS = {
    "orders": r"""
        (1, 1, 7, 2.5, 0.1, 10.25, 1.50, 'ann', 'paid', true, '2024-12-30', '2024-12-30 23:59:59.5', '{"port": 80}'),
        (2, 1, -7, 3.5, 0.7, 2.50, 2.25, 'Ann', 'open', false, '2021-01-03', '2021-01-03 00:00:00', '{"port": 443}'),
        (3, 2, 2, -2.5, 1.1, -2.50, 0, 'ann ', 'Late', true, '2024-02-29', '2024-02-29 12:30:15', '{"tags": [1, 2]}'),
        (4, 3, 0, 2.675, NULL, 0.10, 1000.10, 'Änn', 'paid', NULL, '2023-01-01', '2023-01-01 06:05:00', NULL),
        (5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (6, 2, 2000000000, 0.125, 2, 1234567.89, 3, 'Bo_5%!', 'paid', false, '2024-01-31', '2024-03-31 18:00', '{}'),
        (7, 9, 3, 1e10, 3, 1.01, 4, 'a\b''s 🙂', 'open', true, '2024-07-07', '2024-07-07 07:07:07', '{"port": 80}'),
        (8, 3, 3, 0, 4, 1.01, 5, '', 'Late', false, '2020-12-31', '2020-12-31 12:00:00', '{}'),
        (9, 1, 1, 1.005, 5, 7, 6, 'İK', 'paid', true, '2024-12-30', '2025-01-01 00:00:00', '{}')""",
    "people": "(1, 'ann', 'a'), (2, 'Zoe', 'B'), (3, 'Änn', 'ab'), (4, 'ANN', NULL)",
}


def _of_each_order(expressions):
    return [f"SELECT id, {line.strip()} FROM orders ORDER BY id" for line in expressions.strip().splitlines()]


def _queries(text):
    return [" ".join(query.split()) for query in text.split(";") if query.strip()]


ON_THE_SERVER = _of_each_order(r"""
    qty / 2, qty / 3.0, total / 3, 1 / 3
    qty // 2, qty % 3, qty % -3, -qty
    qty * qty, qty + qty, id - 5, who * 30000
    qty / nullif(qty, 0), CASE WHEN price <> 0 THEN total / price END
    total * 1.1, total * total, total + price, fee - total, 1e2 * qty
    ratio, ratio * 3, ratio = 0.1
    round(price), round(price, 2), round(ratio, 1)
    round(total), round(total, 1), round(qty, 1), round(qty / 2)
    floor(price), ceil(price), floor(total), abs(qty), abs(total)
    qty::DOUBLE, total::DOUBLE, rush::INT, qty::VARCHAR, day::VARCHAR, qty::BIGINT
    name = 'ann', name <> 'ann', name = 'ann ', name = 'Änn', name = ''
    name < 'a', name >= 'ann', name BETWEEN 'A' AND 'Z', 'a' < 'B'
    name IN ('ann', 'Bo'), name NOT IN ('Ann', NULL)
    name LIKE 'a%', name LIKE '_nn', name NOT LIKE '%n', name LIKE '%!'
    name LIKE 'a\b%', name LIKE '%\_%', name LIKE '%s _', name = 'a\b''s 🙂'
    name ILIKE 'ANN', name ILIKE '_NN%', name NOT ILIKE 'a%', name ILIKE 'ik'
    lower(name) = 'ann', upper(name) IN ('ANN', 'BO'), lower(name) LIKE 'a%', lower(name) = 'ik'
    name || '-' || state, name || qty, 'x' || day
    length(name), substr(name, 2), substring(name, 1, 2)
    state, state ILIKE 'late', state = 'late', state > 'open', state = 'none'
    rush, NOT rush, rush IS TRUE, rush IS NOT FALSE, rush = true, rush = 1
    qty > 2 AND rush, qty > 2 OR rush, NOT (qty > 2), qty IS NULL, name IS NOT NULL
    CASE WHEN qty > 2 THEN 'many' WHEN qty > 0 THEN 'few' END, if(rush, 1, 0.5)
    CASE state WHEN 'paid' THEN total WHEN 'late' THEN price ELSE 0 END
    coalesce(qty, 0), coalesce(total, price, 0), coalesce(name, 'none'), nullif(name, 'ann')
    coalesce(day, DATE '2000-01-01'), coalesce(seen, day), coalesce(rush, false)
    year(day), quarter(day), month(day), day(day), dayofyear(day)
    week(day), weekofyear(seen), dayofweek(day), isodow(day)
    hour(seen), minute(seen), hour(day), extract(year FROM seen), date_part('dow', day), extract(week FROM day)
    dayname(day), monthname(seen), dayname(day) = 'monday'
    strftime(day, '%Y-%m'), strftime(seen, '%d/%m/%Y %H:%M:%S'), strftime(day, '%A, %B')
    date_trunc('year', day), date_trunc('quarter', seen), date_trunc('month', day)
    date_trunc('week', day), date_trunc('week', seen), date_trunc('day', seen)
    seen::DATE, day::TIMESTAMP, date(seen), day = seen
    day + INTERVAL 1 MONTH, day - INTERVAL 1 YEAR, seen + INTERVAL '36 hours', day - INTERVAL 2 WEEK
    day - DATE '2024-01-01', date_diff('day', day, seen), date_diff('day', seen, TIMESTAMP '2025-01-01 00:00:01')
    date_diff('month', day, DATE '2025-01-01'), date_diff('year', DATE '2025-01-01', seen)
    day > '2024-01-31', seen <= '2024-12-30', seen < '2024-12-30 23:59:59.6', day < current_date
    row_number() OVER (ORDER BY name, id)
    rank() OVER (PARTITION BY state ORDER BY qty DESC)
    dense_rank() OVER (ORDER BY name), sum(qty) OVER (ORDER BY name)
    count(*) OVER (PARTITION BY name), avg(total) OVER (PARTITION BY name)
    sum(qty) OVER (ORDER BY day)
    max(name) OVER (), total / sum(total) OVER ()
    (SELECT name FROM people WHERE people.id = who), (SELECT count(*) FROM people p WHERE p.name = orders.name)
""") + _queries("""
    SELECT * FROM orders ORDER BY id;
    SELECT * FROM people ORDER BY name;
    SELECT * FROM nothing;
    SELECT count(*), sum(n), avg(x), min(day), max(word) FROM nothing;
    SELECT id FROM orders ORDER BY qty, id;
    SELECT id FROM orders ORDER BY qty DESC, id;
    SELECT id FROM orders ORDER BY day NULLS FIRST, id;
    SELECT id FROM orders ORDER BY day DESC NULLS FIRST, id LIMIT 4;
    SELECT name FROM orders ORDER BY 1;
    SELECT state, id FROM orders ORDER BY state, 2;
    SELECT id FROM orders ORDER BY qty > 2, id;
    SELECT -id AS id FROM orders ORDER BY id;
    SELECT id FROM orders ORDER BY id LIMIT 2 OFFSET 3;
    SELECT id FROM orders ORDER BY id OFFSET 7;
    SELECT id FROM orders LIMIT 0;
    SELECT DISTINCT name FROM orders;
    SELECT DISTINCT state, rush FROM orders ORDER BY state DESC, rush;
    SELECT id FROM orders WHERE name = 'ann';
    SELECT id FROM orders WHERE name IN ('ANN', 'Ann') AND day BETWEEN '2021-01-01' AND '2024-12-30';
    SELECT id FROM orders WHERE NOT (name = 'ann' OR id > 7);
    SELECT id FROM orders WHERE rush AND id >= 1.5 AND seen > day;
    SELECT id FROM people WHERE name = '🙂' OR code = 'a';
    SELECT id FROM people WHERE code = 'a ';
    SELECT id - 3, length(code), code || '|' FROM people;
    SELECT name, count(*) FROM orders GROUP BY name;
    SELECT state, rush, sum(total) FROM orders GROUP BY ALL;
    SELECT year(day) AS y, sum(qty) AS n FROM orders GROUP BY y HAVING y > 2021 ORDER BY n DESC;
    SELECT state FROM orders GROUP BY state HAVING count(*) > 1 AND state <> 'late' ORDER BY sum(total);
    SELECT strftime(day, '%Y-%m'), count(*) FROM orders GROUP BY 1 ORDER BY 1;
    SELECT dayname(day), count(*) FROM orders GROUP BY 1 ORDER BY 2 DESC, 1;
    SELECT date_trunc('month', seen), avg(price) FROM orders GROUP BY 1 ORDER BY 1;
    SELECT CASE WHEN rush THEN 'a' ELSE 'A' END AS speed, count(*) FROM orders GROUP BY speed ORDER BY speed;
    SELECT count(*), count(name), count(DISTINCT name), count(DISTINCT day), count() FROM orders;
    SELECT avg(who), avg(total), avg(price), avg(fee), avg(DISTINCT who) FROM orders;
    SELECT sum(qty), sum(total), sum(fee), sum(rush), sum(DISTINCT qty) FROM orders;
    SELECT min(name), max(name), min(state), max(rush), min(rush), max(seen), min(day) FROM orders;
    SELECT sum(who) / count(*), round(100.0 * count(qty) / count(*), 1), sum(who) // 2 FROM orders;
    SELECT count(*) FILTER (rush), sum(total) FILTER (WHERE state = 'paid') FROM orders;
    SELECT sum(CASE WHEN state = 'paid' THEN 1 ELSE 0 END) FROM orders;
    SELECT o.id, p.id FROM orders o JOIN people p ON o.name = p.name;
    SELECT a.id, b.id FROM orders a JOIN orders b ON a.name = b.name;
    SELECT p.name, sum(o.total) FROM people p LEFT JOIN orders o ON o.who = p.id GROUP BY p.name ORDER BY 2;
    SELECT p.id, o.id FROM orders o RIGHT JOIN people p ON o.who = p.id AND o.rush;
    SELECT id, code FROM orders JOIN people USING (id);
    SELECT count(*) FROM orders, people WHERE who = people.id;
    SELECT p.name, count(*) FROM people p JOIN orders ON who = p.id GROUP BY p.id, p.name;
    SELECT id FROM people WHERE id NOT IN (SELECT who FROM orders);
    SELECT id FROM people WHERE name IN (SELECT name FROM orders);
    SELECT id FROM people p WHERE NOT EXISTS (SELECT 1 FROM orders WHERE who = p.id);
    SELECT id FROM orders WHERE total > (SELECT avg(total) FROM orders WHERE id < 6);
    SELECT id FROM orders o WHERE qty = (SELECT max(qty) FROM orders WHERE who = o.who);
    WITH sums AS (SELECT name, sum(qty) AS n FROM orders GROUP BY 1) SELECT * FROM sums WHERE name = 'ann';
    WITH a (k) AS (SELECT who FROM orders), b AS (SELECT DISTINCT k FROM a) SELECT count(*) FROM a JOIN b USING (k);
    WITH ranked AS (SELECT id, total FROM orders ORDER BY total DESC) SELECT id FROM ranked LIMIT 1;
    SELECT name FROM (SELECT name FROM people ORDER BY name) LIMIT 2;
    SELECT avg(n) FROM (SELECT who, count(*) AS n FROM orders GROUP BY who);
    SELECT * FROM (SELECT id, name FROM orders ORDER BY name DESC LIMIT 3) ORDER BY id;
    SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY who ORDER BY total) AS n FROM orders) WHERE n = 1;
    SELECT name FROM orders UNION SELECT name FROM people ORDER BY 1;
    SELECT 'a' AS k, count(*) FROM orders UNION ALL SELECT 'A', count(*) FROM people;
""")

# At least one of the servers has no exact form for these, so DuckDB works them out from its rows.
IN_DUCKDB = _of_each_order(r"""
    strftime(day, '%W'), strftime(day, '%w'), strftime(day, '%j %b %y')
    date_diff('week', day, DATE '2025-01-01'), date_diff('hour', day, seen)
    name SIMILAR TO 'a.*', name SIMILAR TO 'a%', regexp_replace(name, 'n+', '!')
    meta ->> 'port', (meta ->> 'port')::INT + 1, json_array_length(meta, '$.tags')
    lower(name), upper(name), trim(name), name ILIKE 'ä%'
    concat(name, qty, rush), replace(name, 'a', 'x'), substr(name, -2), left(name, 1)
    price::BIGINT, total::INT, (qty / 2)::BIGINT, price::VARCHAR, rush::VARCHAR
    try_cast(name AS INT), total::DECIMAL(12, 1), round(total, -1)
    qty / qty, price / 0 > 1
    greatest(qty, who), least(price, total), power(who, 2), price % 2
    yearweek(day), isoyear(day), last_day(day), epoch(seen), day + 1
    lag(name) OVER (ORDER BY id), sum(qty) OVER (ORDER BY id ROWS 1 PRECEDING)
    sum(qty) OVER (ORDER BY day), avg(total) OVER (PARTITION BY who), max(name) OVER ()
    qty IS DISTINCT FROM who, qty = '7'
""") + _queries("""
    SELECT median(qty), median(total), quantile_cont(price, 0.9), mode(state) FROM orders;
    SELECT stddev(who), corr(who, id), arg_max(name, qty), count_if(rush), bool_or(rush) FROM orders;
    SELECT string_agg(name, ',' ORDER BY name), list(id ORDER BY id DESC) FROM orders;
    SELECT id, rowid FROM orders WHERE id > 6 ORDER BY rowid;
    SELECT count(rowid), count(DISTINCT rowid) FROM orders;
    SELECT state, rush, count(*) FROM orders GROUP BY ROLLUP (state, rush);
    SELECT id FROM orders QUALIFY row_number() OVER (PARTITION BY state ORDER BY id) = 1 ORDER BY id;
    SELECT DISTINCT ON (state) state, id FROM orders ORDER BY state, id;
    SELECT state, sum(qty) / sum(sum(qty)) OVER () FROM orders GROUP BY state;
    SELECT o.id, p.id FROM orders o FULL JOIN people p ON who = p.id;
    SELECT count(*) FROM people a, orders RIGHT JOIN people b ON who = b.id;
    SELECT p.id FROM people p ANTI JOIN orders ON who = p.id;
    SELECT name FROM orders EXCEPT SELECT name FROM people;
    SELECT name FROM people ORDER BY ALL;
    SELECT id FROM orders WHERE who IN (SELECT id FROM people ORDER BY name LIMIT 2);
    SELECT median(n), median(x), max(day + 1), max(upper(word)) FROM nothing;
    SELECT median(total) FROM orders WHERE name = 'ann' OR name ILIKE 'b%';
""")

# DuckDB refuses these, where a server might make something up.
REFUSED = _queries("""
    SELECT name, count(*) FROM orders;
    SELECT name, state FROM orders GROUP BY state;
    SELECT id FROM orders WHERE name = 0;
    SELECT id FROM orders WHERE 1 < qty < 5;
    SELECT sum(name) FROM orders;
    SELECT name + 1 FROM orders;
    SELECT id FROM orders WHERE day > '2024-02-30';
    SELECT id FROM orders WHERE qty LIKE '7%';
    SELECT qty // 0 FROM orders;
    SELECT (SELECT id FROM people) FROM orders;
""")
