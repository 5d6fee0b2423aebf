SELECT * FROM customers ORDER BY id
SELECT * FROM staff ORDER BY id DESC LIMIT 2
SELECT count(*) FROM orders
SELECT count(*), count(email), count(DISTINCT country) FROM customers
select NAME, Country from customers where ID = 1
SELECT customers.name FROM customers WHERE customers.active ORDER BY 1
SELECT c.* FROM customers c WHERE c.country = 'US' ORDER BY c.id
SELECT c.*, o.total FROM customers AS c JOIN orders AS o ON o.customer_id = c.id ORDER BY o.id
SELECT * FROM orders o JOIN customers c ON c.id = o.customer_id ORDER BY o.id
SELECT * FROM orders JOIN staff USING (id) ORDER BY id
SELECT * FROM items NATURAL JOIN products ORDER BY order_id, product_id
SELECT name FROM staff NATURAL LEFT JOIN orders ORDER BY name
SELECT DISTINCT status FROM orders ORDER BY status
SELECT DISTINCT(country) FROM customers ORDER BY 1
SELECT status, count(*) AS n, sum(total) AS total FROM orders GROUP BY status ORDER BY n DESC, status
SELECT status, avg(total), min(total), max(total) FROM orders GROUP BY 1 ORDER BY 1
SELECT customer_id, sum(total) FROM orders GROUP BY customer_id HAVING sum(total) > 100 ORDER BY 1
SELECT s.id, s.name, count(*) FROM staff s JOIN orders o ON o.staff_id = s.id GROUP BY s.id ORDER BY s.id
SELECT c.id, c.name, c.country, count(o.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.id ORDER BY c.id
SELECT name, sum(total) FROM customers JOIN orders ON customer_id = customers.id GROUP BY customers.id ORDER BY 2
SELECT s.*, count(o.id) AS handled FROM staff s LEFT JOIN orders o ON o.staff_id = s.id GROUP BY s.id ORDER BY s.id
SELECT p.*, sum(i.quantity) FROM products p JOIN items i ON i.product_id = p.id GROUP BY p.id ORDER BY p.id
SELECT c.name FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE o.id IS NULL
SELECT o.id, s.name FROM staff s RIGHT JOIN orders o ON o.staff_id = s.id ORDER BY o.id
SELECT e.name, m.name AS manager FROM staff e LEFT OUTER JOIN staff m ON m.id = e.manager_id ORDER BY e.id
SELECT count(*) FROM customers CROSS JOIN products
SELECT c.name, o.id FROM customers c, orders o WHERE c.id = o.customer_id ORDER BY o.id
SELECT o.id, c.name FROM orders o LEFT JOIN (customers c JOIN staff s ON s.id = c.id) ON c.id = o.customer_id ORDER BY o.id
SELECT c.name, p.title, i.quantity FROM customers c INNER JOIN orders o ON (o.customer_id = c.id) INNER JOIN items i ON (i.order_id = o.id) INNER JOIN products p ON (p.id = i.product_id) ORDER BY o.id, p.id
SELECT name FROM customers WHERE id IN (SELECT customer_id FROM orders WHERE status = 'open') ORDER BY id
SELECT name FROM staff WHERE id NOT IN (SELECT staff_id FROM orders)
SELECT name FROM customers c WHERE EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.id) ORDER BY id
SELECT name FROM customers c WHERE NOT EXISTS(SELECT * FROM orders WHERE customer_id = c.id)
SELECT name, (SELECT max(total) FROM orders WHERE customer_id = customers.id) FROM customers ORDER BY id
SELECT (SELECT count(*) FROM customers), (SELECT count(*) FROM staff) AS staff
SELECT title FROM products WHERE price > (SELECT avg(price) FROM products) ORDER BY id
SELECT title FROM products p WHERE price = (SELECT max(price) FROM products q WHERE q.category = p.category) ORDER BY id
SELECT avg(n) FROM (SELECT customer_id, count(*) AS n FROM orders GROUP BY customer_id) AS per_customer
SELECT t.* FROM (SELECT * FROM staff) t ORDER BY t.id
SELECT id FROM orders WHERE (customer_id, status) IN (SELECT id, 'open' FROM customers) ORDER BY id
SELECT name FROM customers UNION SELECT name FROM staff ORDER BY 1
SELECT 'customers' AS what, count(*) AS n FROM customers UNION ALL SELECT 'orders', count(*) FROM orders ORDER BY 1
SELECT id FROM customers INTERSECT SELECT customer_id FROM orders ORDER BY 1
SELECT id FROM customers EXCEPT SELECT customer_id FROM orders
WITH spend AS (SELECT customer_id, sum(total) AS total FROM orders GROUP BY 1) SELECT c.name, s.total FROM spend s JOIN customers c ON c.id = s.customer_id ORDER BY 2 DESC
WITH a AS (SELECT * FROM orders WHERE total > 10), b AS (SELECT status, count(*) AS n FROM a GROUP BY status) SELECT * FROM b ORDER BY status
WITH totals (who, spent) AS (SELECT customer_id, sum(total) FROM orders GROUP BY 1) SELECT who, spent FROM totals ORDER BY who
WITH orders AS (SELECT id FROM products) SELECT count(*) FROM orders
WITH RECURSIVE chain AS (SELECT id, name, 0 AS depth FROM staff WHERE manager_id IS NULL UNION ALL SELECT s.id, s.name, depth + 1 FROM staff s JOIN chain ON s.manager_id = chain.id) SELECT * FROM chain ORDER BY id
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 7) SELECT i, count(o.id) FROM n LEFT JOIN orders o ON o.id = i GROUP BY i ORDER BY i
SELECT * FROM (WITH x AS (SELECT name FROM staff) SELECT * FROM x) y ORDER BY name
SELECT id, row_number() OVER (PARTITION BY customer_id ORDER BY placed_at) FROM orders ORDER BY id
SELECT title, rank() OVER (ORDER BY price DESC), dense_rank() OVER (ORDER BY category IS NULL) FROM products ORDER BY id
SELECT id, sum(total) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS running FROM orders ORDER BY id
SELECT id, avg(total) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING) FROM orders ORDER BY id
SELECT id, total - lag(total) OVER w, lead(total, 2) OVER w FROM orders WINDOW w AS (ORDER BY id) ORDER BY id
SELECT id, ntile(3) OVER (ORDER BY total), percent_rank() OVER (ORDER BY total), cume_dist() OVER (ORDER BY total) FROM orders ORDER BY id
SELECT id, first_value(total) OVER (PARTITION BY status ORDER BY id), last_value(total) OVER (ORDER BY id) FROM orders ORDER BY id
SELECT status, round(100.0 * count(*) / sum(count(*)) OVER (), 1) AS share FROM orders GROUP BY status ORDER BY status
SELECT * FROM (SELECT o.*, row_number() OVER (PARTITION BY customer_id ORDER BY total DESC) AS rn FROM orders o) r WHERE rn = 1 ORDER BY id
SELECT CASE WHEN total >= 100 THEN 'large' WHEN total >= 20 THEN 'medium' ELSE 'small' END AS size, count(*) FROM orders GROUP BY 1 ORDER BY 1
SELECT id, CASE status WHEN 'open' THEN 0 ELSE 1 END FROM orders ORDER BY id
SELECT sum(CASE WHEN status = 'refunded' THEN -total ELSE total END) FROM orders
SELECT coalesce(category, 'none'), nullif(stock, 0) FROM products ORDER BY id
SELECT 7 / 2, 7 / 2.0, -7 / 2, 7 % 3, -7 % 3, 2 * (3 + 4), 1 - -1
SELECT sum(quantity) / count(*), sum(quantity * price) / nullif(sum(quantity), 0) FROM items
SELECT round(price * 1.19, 2), round(price), abs(-price), floor(price), ceil(price) FROM products ORDER BY id
SELECT power(2, 10), sqrt(16), exp(0), ln(1), log(100), mod(7, 4), sign(-3)
SELECT 1e3, 1.5E-2, .5, 5., 9007199254740993, 0.1 + 0.2
SELECT CAST(price AS INTEGER), CAST(stock AS DECIMAL(6, 1)), CAST(id AS CHAR(3)) FROM products ORDER BY id
SELECT CAST(placed_at AS DATE), date(placed_at) FROM orders ORDER BY id
SELECT CAST('9007199254740993' AS DECIMAL(20))
SELECT upper(name), lower(email), length(name) FROM customers ORDER BY id
SELECT substr(title, 1, 4), substring(title, 3), replace(title, ' ', '-') FROM products ORDER BY id
SELECT trim(about), ltrim(about), rtrim(about) FROM products ORDER BY id
SELECT name || ' (' || country || ')' FROM customers WHERE 1 = 0
SELECT name FROM customers WHERE name LIKE '%!%%' ESCAPE '!'
SELECT name FROM customers WHERE name = 'O''Dell & Co' OR name = 'Çelik' ORDER BY id
SELECT name FROM customers WHERE lower(email) NOT LIKE '%@acme.%'
SELECT 'a -- b', '/* c */', 'd; e', ':f', '?', '$1', '%s', '"g"', '@h'
SELECT id FROM orders WHERE total BETWEEN 10 AND 70 AND NOT (status = 'open' OR staff_id <> 2) ORDER BY id
SELECT id FROM orders WHERE placed_at >= '2024-02-01' AND placed_at < '2024-04-01' ORDER BY id
SELECT id FROM orders WHERE status IN ('open', 'refunded') AND id != 4 ORDER BY id
SELECT id FROM orders WHERE total>-1 AND(id<=2 OR id>=6)ORDER BY(id)
SELECT id FROM customers WHERE active IS TRUE AND email IS NOT NULL ORDER BY id
SELECT id FROM customers WHERE NOT active = TRUE
SELECT title FROM products ORDER BY stock
SELECT title FROM products ORDER BY stock DESC
SELECT title FROM products ORDER BY price LIMIT 2 OFFSET 1
SELECT title AS "Product name", price AS "Price (EUR)" FROM products ORDER BY id
SELECT title name, price cost FROM products ORDER BY cost
SELECT id AS year, total AS value, status AS type, placed_at AS date FROM orders ORDER BY 1
SELECT name AS password FROM staff ORDER BY 1
SELECT count(*) AS größe FROM orders
SELECT /* all of them */ count(*) FROM orders -- so far
SELECT max(placed_at), min(shipped_at) FROM orders;
SELECT * FROM revenue ORDER BY country
SELECT count(*) FROM revenue
SELECT r.total, c.name FROM revenue r JOIN customers c USING (country) ORDER BY c.id
SELECT count(*) FROM staff
SELECT email, count(*) FROM customers GROUP BY email HAVING count(*) > 1
SELECT a.product_id, b.product_id, count(*) FROM items a JOIN items b ON a.order_id = b.order_id AND a.product_id < b.product_id GROUP BY 1, 2 ORDER BY 1, 2
SELECT o.id FROM orders o JOIN (SELECT order_id, sum(quantity * price) AS due FROM items GROUP BY order_id) i ON i.order_id = o.id WHERE abs(i.due - o.total) < 0.01 ORDER BY 1
SELECT count(*) FROM orders WHERE placed_at < CURRENT_TIMESTAMP AND date(placed_at) <= CURRENT_DATE
SELECT id & 1, id | 8, id << 2, ~id FROM staff ORDER BY id
SELECT NULL, TRUE, FALSE, NULL IS NULL
