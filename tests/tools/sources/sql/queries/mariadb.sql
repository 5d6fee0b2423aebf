SELECT DATE_FORMAT(placed_at, '%Y-%m') AS month, SUM(total) FROM orders GROUP BY month ORDER BY month
SELECT DATE_FORMAT(placed_at, '%W %e %M %Y, %h:%i %p'), DATE_FORMAT(placed_at, '%x-%v') FROM orders ORDER BY id
SELECT TIMESTAMPDIFF(HOUR, placed_at, shipped_at), DATEDIFF(shipped_at, placed_at), TIMEDIFF(shipped_at, placed_at) FROM orders ORDER BY id
SELECT TIMESTAMPADD(WEEK, 2, placed_at), DATE_ADD(placed_at, INTERVAL 1 MONTH), DATE_SUB(placed_at, INTERVAL '1:30' HOUR_MINUTE) FROM orders ORDER BY id
SELECT placed_at - INTERVAL WEEKDAY(placed_at) DAY, placed_at + INTERVAL (id * 2) DAY, ADDDATE(placed_at, 3) FROM orders ORDER BY id
SELECT YEAR(placed_at), QUARTER(placed_at), MONTHNAME(placed_at), YEARWEEK(placed_at, 3), DAYOFWEEK(placed_at), HOUR(placed_at) FROM orders ORDER BY id
SELECT EXTRACT(YEAR_MONTH FROM placed_at), LAST_DAY(placed_at), TIME(placed_at), DAYNAME(placed_at) FROM orders ORDER BY id
SELECT STR_TO_DATE('05/03/2024', '%d/%m/%Y'), FROM_UNIXTIME(1700000000), UNIX_TIMESTAMP('2024-01-01'), MAKEDATE(2024, 60)
SELECT CONVERT_TZ(placed_at, '+00:00', '+07:00') FROM orders ORDER BY id
SELECT SEC_TO_TIME(AVG(TIME_TO_SEC(TIMEDIFF(shipped_at, placed_at)))) FROM orders
SELECT COUNT(*) FROM orders WHERE placed_at > NOW() - INTERVAL 100 YEAR AND placed_at < CURDATE()
SELECT GROUP_CONCAT(DISTINCT country ORDER BY country DESC SEPARATOR ' | ') FROM customers
SELECT status, SUM(total) FROM orders GROUP BY status WITH ROLLUP
SELECT COUNT(DISTINCT customer_id, status), SUM(status = 'open'), STD(total), VARIANCE(total) FROM orders
SELECT IF(active, 'yes', 'no'), IFNULL(email, '-'), ISNULL(email) FROM customers ORDER BY id
SELECT CONCAT(name, ' ', email), CONCAT_WS(', ', name, email), CHAR_LENGTH(name), LENGTH(name) FROM customers ORDER BY id
SELECT SUBSTRING_INDEX(email, '@', -1), LOCATE('@', email), INSTR(email, '.'), POSITION('e' IN email), MID(name, 2, 2) FROM customers ORDER BY id
SELECT LEFT(name, 2), RIGHT(name, 2), LPAD(id, 5, '0'), INSERT(name, 1, 1, '*'), TRIM(LEADING 'A' FROM name) FROM customers ORDER BY id
SELECT title, REPEAT('#', stock DIV 5) FROM products WHERE stock < 100 ORDER BY id
SELECT FORMAT(price * 1000, 2), TRUNCATE(price, 1), stock DIV 5, stock MOD 5, GREATEST(stock, 1) FROM products ORDER BY id
SELECT id FROM orders ORDER BY FIELD(status, 'open', 'shipped'), id
SELECT id FROM orders WHERE FIND_IN_SET(status, 'open,refunded') ORDER BY id
SELECT name FROM customers WHERE name REGEXP '^[AB]' AND name NOT RLIKE '[[:digit:]]'
SELECT REGEXP_REPLACE(name, '\\W+', '_'), REGEXP_SUBSTR(email, '[a-z]+') FROM customers ORDER BY id
SELECT name FROM customers WHERE BINARY email = 'info@bolt.example' OR name COLLATE utf8mb4_bin = 'Acme'
SELECT name FROM customers WHERE name = "Acme" OR name = 'O\'Dell & Co' OR name LIKE '%\%' ORDER BY id
SELECT 'a\tb\\', "it's", 'one' ' two', 0x41, X'42', N'c', _utf8mb4'd'
SELECT `name` AS `Full name`, `c`.`id` AS 'Number' FROM `customers` `c` ORDER BY `id`
SELECT title FROM products ORDER BY id LIMIT 1, 2
SELECT id FROM orders WHERE staff_id <=> NULL || (id = 1 && !(id = 2)) XOR 0 ORDER BY id
SELECT CAST(price AS UNSIGNED), CAST(id AS SIGNED INTEGER), CONVERT(price, CHAR), CONVERT(title USING ascii) FROM products ORDER BY id
SELECT JSON_EXTRACT(profile, '$.tags[0]'), JSON_UNQUOTE(JSON_EXTRACT(profile, '$.tier')), JSON_VALUE(profile, '$.seats'), JSON_LENGTH(profile, '$.tags') FROM customers ORDER BY id
SELECT id FROM customers WHERE JSON_CONTAINS(profile, '"b"', '$.tags') ORDER BY id
SELECT JSON_ARRAYAGG(JSON_OBJECT('id', id, 'name', name)) FROM staff
SELECT c.id, t.tag FROM customers c, JSON_TABLE(c.profile, '$.tags[*]' COLUMNS (tag VARCHAR(10) PATH '$')) AS t ORDER BY 1, 2
SELECT DISTINCT MEDIAN(total) OVER (), PERCENTILE_CONT(0.9) WITHIN GROUP (ORDER BY total) OVER () FROM orders
SELECT customer_id, SUM(total) AS spent FROM orders GROUP BY customer_id HAVING spent > 100 ORDER BY spent
SELECT STRAIGHT_JOIN o.id, c.name FROM orders o JOIN customers c ON c.id = o.customer_id ORDER BY o.id
SELECT id FROM orders USE INDEX (PRIMARY) ORDER BY id
SELECT 1 + 1 FROM DUAL
SELECT 5--1, 2 # the rest is a comment
SELECT title FROM products WHERE price > ANY (SELECT total FROM orders) ORDER BY id
(SELECT name FROM customers ORDER BY id LIMIT 1) UNION ALL (SELECT name FROM staff ORDER BY id LIMIT 1)
WITH customers AS (SELECT * FROM customers WHERE active) SELECT name FROM customers ORDER BY id
SELECT MD5(name), SHA2(name, 256), HEX(name), SOUNDEX(name), INET_NTOA(id) FROM staff ORDER BY id
SELECT COUNT(*) 30d_orders FROM orders
