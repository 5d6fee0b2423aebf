SELECT CAST('9007199254740993' AS NUMERIC), CAST('1.50' AS NUMERIC), CAST(1 AS REAL), CAST('12abc' AS INT), CAST(1 AS BOOLEAN), CAST('2024-01-05' AS DATETIME)
SELECT strftime('%Y-%m', placed_at) AS month, sum(total) FROM orders GROUP BY month ORDER BY month
SELECT strftime('%w', placed_at), strftime('%s', placed_at), strftime('%W', placed_at) FROM orders ORDER BY id
SELECT date(placed_at, 'start of month', '+1 month', '-1 day'), datetime(placed_at, '+7 hours'), time(placed_at) FROM orders ORDER BY id
SELECT date(placed_at, 'weekday 0', '-6 days'), unixepoch(placed_at), datetime(1700000000, 'unixepoch') FROM orders ORDER BY id
SELECT round(avg(julianday(shipped_at) - julianday(placed_at)), 2) FROM orders
SELECT count(*) FROM orders WHERE placed_at > date('now', '-100 years')
SELECT group_concat(name, ' | '), group_concat(DISTINCT country) FROM customers
SELECT total(stock), sum(stock), max(price, 20), min(price, 20, 30) FROM products
SELECT title, max(price) FROM products GROUP BY category ORDER BY 1
SELECT count(*) FILTER (WHERE status = 'open'), sum(status = 'open') FROM orders
SELECT iif(active, 'yes', 'no'), ifnull(email, '-'), typeof(joined) FROM customers ORDER BY id
SELECT printf('%05d: %.1f%%', id, price), format('%,d', stock * 1000) FROM products ORDER BY id
SELECT substr(email, instr(email, '@') + 1), substr(name, -2), trim(name, 'A'), name || '!' FROM customers ORDER BY id
SELECT hex(name), unicode(name), char(65, 66), quote(email), X'41' FROM customers ORDER BY id
SELECT name FROM customers WHERE name GLOB '[AB]*' AND name NOT GLOB '*[0-9]*'
SELECT name FROM customers WHERE email = 'info@bolt.example' COLLATE NOCASE
SELECT id FROM orders WHERE staff_id IS NOT 2 AND id == id AND shipped_at NOTNULL ORDER BY id
SELECT [name], `country`, "email" FROM [customers] ORDER BY id
SELECT name FROM Customers WHERE country = "DE"
SELECT main.customers.name FROM main.customers ORDER BY 1
SELECT rowid, title FROM products ORDER BY rowid
SELECT title FROM products ORDER BY stock NULLS LAST LIMIT 1, 2
SELECT title FROM products ORDER BY id LIMIT -1 OFFSET 3
SELECT json_extract(profile, '$.tier'), profile ->> 'seats', profile -> '$.tags[0]', json_array_length(profile, '$.tags') FROM customers ORDER BY id
SELECT j.value, count(*) FROM customers c, json_each(c.profile, '$.tags') j GROUP BY 1 ORDER BY 1
SELECT fullkey, atom FROM customers, json_tree(customers.profile) WHERE customers.id = 4 AND atom IS NOT NULL
SELECT json_group_array(json_object('id', id, 'name', name)), json_group_object(name, id) FROM staff
WITH bands(low, high) AS (VALUES (0, 20), (20, 200)) SELECT low, count(*) FROM bands JOIN orders ON total >= low AND total < high GROUP BY 1
WITH RECURSIVE days(day) AS (VALUES ('2024-02-27') UNION ALL SELECT date(day, '+1 day') FROM days WHERE day < '2024-03-01') SELECT day, count(id) FROM days LEFT JOIN orders ON date(placed_at) = day GROUP BY day
WITH big AS MATERIALIZED (SELECT * FROM customers) SELECT name FROM big ORDER BY id
SELECT c.id, s.id FROM customers c FULL JOIN staff s ON s.id = c.id + 1 ORDER BY 1, 2
SELECT price * stock AS worth FROM products WHERE worth > 100 ORDER BY worth
SELECT column1, column2 FROM (VALUES (1, 'a'), (2, 'b'))
SELECT 'back\slash', 0x10, 5 / 0, '3' + 4, 1 = '1'
SELECT floor(avg(price)) / 2, floor(NULL) FROM products
VALUES (1, 'a'), (2, 'b')
