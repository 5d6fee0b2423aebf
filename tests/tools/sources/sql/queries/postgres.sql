SELECT date_bin('15 minutes', placed_at, '2022-01-01') FROM orders ORDER BY id
SELECT date_bin(INTERVAL '7 days', placed_at, TIMESTAMP '2024-01-01'), count(*) FROM orders GROUP BY 1 ORDER BY 1
SELECT date_trunc('month', placed_at)::date AS month, sum(total) FROM orders GROUP BY 1 ORDER BY 1
SELECT date_trunc('week', placed_at), date_trunc('quarter', placed_at) FROM orders ORDER BY id
SELECT extract(year FROM placed_at), extract(isodow FROM placed_at), extract(epoch FROM shipped_at - placed_at) / 3600 FROM orders ORDER BY id
SELECT date_part('dow', placed_at), extract('month' from placed_at) FROM orders ORDER BY id
SELECT to_char(placed_at, 'FMDay, DD Mon YYYY HH24:MI'), to_char(placed_at, 'IYYY-"W"IW'), to_char(total, 'FM999G990D00') FROM orders ORDER BY id
SELECT to_date('05/03/2024', 'DD/MM/YYYY'), to_timestamp(1700000000), to_timestamp('2024 03', 'YYYY MM'), to_number('1,200', '9G999')
SELECT justify_interval(avg(shipped_at - placed_at)), justify_hours(interval '50 hours') FROM orders
SELECT age(DATE '2025-01-01', hired), DATE '2025-01-01' - hired FROM staff ORDER BY id
SELECT placed_at + interval '1 month 2 days', placed_at - 3 * interval '1 hour', placed_at + interval '2' day FROM orders ORDER BY id
SELECT placed_at AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Jakarta', timezone('UTC', placed_at) FROM orders ORDER BY id
SELECT count(*) FROM orders WHERE placed_at > now() - '100 years'::interval
SELECT make_date(2024, 2, 29), make_interval(days => 10), make_time(8, 15, 0), make_interval(hours := 2)
SELECT id FROM orders WHERE (placed_at, shipped_at) OVERLAPS (DATE '2024-02-01', DATE '2024-03-01') ORDER BY id
SELECT id FROM orders WHERE tstzrange(placed_at, shipped_at) @> '2024-03-01'::timestamptz ORDER BY id
SELECT tsrange(placed_at, shipped_at, '[]') && tsrange('2024-01-01', '2024-02-01'), daterange('2024-01-01', NULL) FROM orders ORDER BY id
SELECT upper(int4range(1, 5)), isempty(numrange(1, 1)), int4range(1, 5) * int4range(3, 9)
SELECT d::date, count(o.id) FROM generate_series('2024-01-01'::date, '2024-04-01', '1 month') d LEFT JOIN orders o ON date_trunc('month', o.placed_at) = d GROUP BY 1 ORDER BY 1
SELECT g.n FROM generate_series(1, 3) g(n)
SELECT generate_series(1, 3)
SELECT 'infinity'::date, '-infinity'::timestamp, isfinite(DATE '2024-01-01')
SELECT placed_at::time, CAST(placed_at AS timestamp(0) with time zone), total::double precision, total::money FROM orders ORDER BY id
SELECT id::text, id::varchar(5), id::numeric(5, 2), id::bool, id::bigint, '1'::character varying(3) FROM staff ORDER BY 1
SELECT CAST('9007199254740993' AS NUMERIC), 2 ^ 10, |/ 25.0, @ -5, 5 # 3
SELECT DISTINCT ON (customer_id) customer_id, id, total FROM orders ORDER BY customer_id, placed_at DESC
SELECT DISTINCT ON (c.country) c.* FROM customers c ORDER BY c.country, c.id
SELECT count(*) FILTER (WHERE status = 'open'), sum(total) FILTER (WHERE staff_id IS NULL) FROM orders
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total), percentile_disc(ARRAY[0.25, 0.75]) WITHIN GROUP (ORDER BY total), mode() WITHIN GROUP (ORDER BY status) FROM orders
SELECT regr_slope(total, id), regr_intercept(total, id), corr(total, id), stddev(total), var_samp(total) FROM orders
SELECT bool_and(active), bool_or(NOT active), every(id > 0) FROM customers
SELECT width_bucket(total, 0, 150, 5), count(*) FROM orders GROUP BY 1 ORDER BY 1
SELECT status, staff_id, sum(total), grouping(status, staff_id) FROM orders GROUP BY ROLLUP (status, staff_id) ORDER BY 1, 2, 4
SELECT country, active, count(*) FROM customers GROUP BY CUBE (country, active) ORDER BY 1, 2
SELECT status, customer_id, count(*) FROM orders GROUP BY GROUPING SETS ((status), (customer_id), ()) ORDER BY 1, 2
SELECT string_agg(DISTINCT country, ', ' ORDER BY country), array_agg(name ORDER BY id DESC) FROM customers
SELECT (array_agg(id ORDER BY total DESC))[1], (array_agg(id ORDER BY id))[2:3] FROM orders
SELECT array_append(ARRAY[1, 2], 3), ARRAY[1] || 2, array_length(ARRAY['a'], 1), cardinality('{1,2}'::int[])
SELECT id FROM orders WHERE status = ANY (ARRAY['open', 'refunded']) AND id <> ALL ('{4}') ORDER BY id
SELECT title FROM products WHERE price >= ALL (SELECT price FROM products)
SELECT name, ARRAY(SELECT id FROM orders o WHERE o.customer_id = c.id ORDER BY id) FROM customers c ORDER BY id
SELECT word, n FROM products, unnest(string_to_array(title, ' ')) WITH ORDINALITY AS t(word, n) ORDER BY id, n
SELECT ARRAY[1, 2] @> ARRAY[1], ARRAY[1, 2] && ARRAY[3], array_to_string(ARRAY[1, NULL], ',', '-')
SELECT c.name, l.total FROM customers c CROSS JOIN LATERAL (SELECT total FROM orders WHERE customer_id = c.id ORDER BY placed_at DESC LIMIT 1) l ORDER BY c.id
SELECT c.name, l.n FROM customers c LEFT JOIN LATERAL (SELECT count(*) AS n FROM orders o WHERE o.customer_id = c.id) l ON true ORDER BY c.id
SELECT c.id, s.id FROM customers c FULL OUTER JOIN staff s ON s.id = c.id + 1 ORDER BY 1, 2
SELECT v.label, count(o.id) FROM (VALUES ('open', 'Open'), ('lost', 'Lost')) AS v(status, label) LEFT JOIN orders o USING (status) GROUP BY 1 ORDER BY 1
WITH bands(low, high) AS (VALUES (0, 20), (20, 200)) SELECT low, count(*) FROM bands JOIN orders ON total >= low AND total < high GROUP BY 1 ORDER BY 1
WITH big AS MATERIALIZED (SELECT * FROM customers) SELECT name FROM big ORDER BY id
WITH big AS NOT MATERIALIZED (SELECT * FROM orders) SELECT count(*) FROM big
WITH customers AS (SELECT * FROM customers WHERE active) SELECT name FROM customers ORDER BY id
(SELECT name FROM customers ORDER BY id LIMIT 1) UNION ALL (SELECT name FROM staff ORDER BY id LIMIT 1)
SELECT title FROM products ORDER BY stock DESC NULLS LAST FETCH FIRST 2 ROWS ONLY
SELECT status FROM orders ORDER BY status OFFSET 1 ROWS FETCH NEXT 1 ROW WITH TIES
SELECT name FROM customers ORDER BY name COLLATE "C"
SELECT count(*) FROM orders TABLESAMPLE BERNOULLI (100)
SELECT count(*) FROM ONLY orders
SELECT public.customers.name FROM public.customers ORDER BY 1
SELECT "customers"."name" FROM "public"."customers" ORDER BY "id"
SELECT id FROM orders WHERE staff_id IS DISTINCT FROM 2 AND total BETWEEN SYMMETRIC 100 AND 1 ORDER BY id
SELECT name FROM customers WHERE name ILIKE ANY (ARRAY['a%', 'b%']) OR email ~* '^OD@' ORDER BY id
SELECT name FROM customers WHERE name SIMILAR TO '(A|B)%' AND name !~ '\d' ORDER BY id
SELECT E'a\tb\n', E'it\'s', 'back\slash', $$it's$$, $x$ $$ $x$
SELECT overlay(email PLACING '***' FROM 2 FOR 3), position('@' IN email), substring(email FROM '@(.*)$') FROM customers ORDER BY id
SELECT substring(title FROM 2 FOR 3), trim(BOTH ' A' FROM about), trim(LEADING FROM about), btrim(title, 'B') FROM products ORDER BY id
SELECT split_part(email, '@', 2) AS domain, count(*) FROM customers GROUP BY 1 ORDER BY 1
SELECT regexp_replace(name, '\W+', '_', 'g'), (regexp_match(email, '(\w+)@'))[1] FROM customers ORDER BY id
SELECT regexp_split_to_table(about, '\s+') FROM products WHERE id = 1
SELECT initcap(lower(name)), left(name, 2), right(name, -2), lpad(id::text, 5, '0'), reverse(name) FROM customers ORDER BY id
SELECT concat(name, ' ', email), concat_ws(', ', name, email), name || email, format('%s: %L', name, email) FROM customers ORDER BY id
SELECT title, repeat('#', stock / 5) FROM products WHERE stock < 100 ORDER BY id
SELECT md5(name), encode(sha256(name::bytea), 'hex'), translate(name, 'Ç', 'C'), starts_with(name, 'A') FROM customers ORDER BY id
SELECT greatest(stock, 1), least(price, 20), trunc(price, 1), div(stock, 5), log(2, 8), num_nulls(stock, about) FROM products ORDER BY id
SELECT title FROM products WHERE to_tsvector('english', about) @@ phraseto_tsquery('english', 'heavy pan')
SELECT ts_headline('english', about, plainto_tsquery('english', 'reading')), ts_rank(to_tsvector(about), websearch_to_tsquery('lamp')) FROM products WHERE id = 3
SELECT enum_range(NULL::mood), enum_first(NULL::mood), 'sad'::mood < 'glad'
SELECT profile ->> 'tier', profile -> 'tags' -> 0, profile #>> '{address,city}', (profile ->> 'seats')::int FROM customers ORDER BY id
SELECT id FROM customers WHERE profile::jsonb @> '{"tier": "gold"}' AND profile::jsonb ? 'seats'
SELECT id FROM customers WHERE profile::jsonb ?| ARRAY['address'] OR profile::jsonb @? '$.seats ? (@ > 5)' ORDER BY id
SELECT jsonb_path_query_first(profile::jsonb, '$.tags[*]'), jsonb_pretty(profile::jsonb), profile::jsonb - 'tags' FROM customers ORDER BY id
SELECT (profile::jsonb)['tier'], json_typeof(profile), json_array_length(profile -> 'tags') FROM customers ORDER BY id
SELECT tag, count(*) FROM customers c, json_array_elements_text(c.profile -> 'tags') AS tag GROUP BY 1 ORDER BY 1
SELECT e.key, e.value FROM customers c, jsonb_each_text(c.profile::jsonb) e WHERE c.id = 2 ORDER BY 1
SELECT (jsonb_each('{"a": 1}')).*
SELECT * FROM jsonb_to_recordset('[{"a": 1, "b": "x"}]') AS r(a int, b varchar(5))
SELECT jsonb_build_object('name', name, 'n', id), json_build_array(id) FROM staff ORDER BY id
SELECT json_agg(s ORDER BY s.id), jsonb_object_agg(s.id, s.name) FROM staff s
SELECT to_jsonb(c) FROM customers c ORDER BY id
SELECT row_to_json(t) FROM (SELECT id, title FROM products) t ORDER BY id
SELECT c.id, c.name, json_agg(o.* ORDER BY o.id) FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY c.id ORDER BY 1
SELECT count(s.*) FROM staff s
SELECT ROW(id, name), (id, name) > (1, 'A') FROM staff ORDER BY id
SELECT id, count(*) OVER (ORDER BY placed_at RANGE BETWEEN INTERVAL '30 days' PRECEDING AND CURRENT ROW) FROM orders ORDER BY id
SELECT id, sum(total) FILTER (WHERE status = 'shipped') OVER (ORDER BY id GROUPS 1 PRECEDING EXCLUDE CURRENT ROW) FROM orders ORDER BY id
SELECT '10.1.2.3'::inet << '10.0.0.0/8', host('10.1.2.3'::inet), B'101', '00000000-0000-0000-0000-000000000000'::uuid
SELECT id FROM customers WHERE email ISNULL OR email NOTNULL ORDER BY id
SELECT pg_catalog.count(*) FROM orders
SELECT a, b FROM staff s(a, b) ORDER BY a
