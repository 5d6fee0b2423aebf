"""The functions that the model's queries may call. None reads a table or changes anything."""

# These return a different value each time, so a preview cannot predict them.
VOLATILE = frozenset(
    """
    now curdate curtime current_date current_time current_timestamp localtime localtimestamp
    utc_date utc_time utc_timestamp random rand uuid gen_random_uuid sysdate clock_timestamp
    statement_timestamp transaction_timestamp timeofday
    """.split()  # noqa: SIM905
)
ALLOWED = VOLATILE | frozenset(
    """
    count sum total avg min max every bool_and bool_or bit_and bit_or array_agg string_agg
    group_concat stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp
    median mode percentile_cont percentile_disc grouping any_value bit_xor std range_agg
    range_intersect_agg regr_slope regr_intercept regr_r2 regr_count regr_avgx regr_avgy regr_sxx
    regr_syy regr_sxy
    row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value
    nth_value

    cast convert coalesce nullif ifnull isnull if iif greatest least typeof pg_typeof
    num_nulls num_nonnulls likely unlikely row

    abs ceil ceiling floor round trunc truncate sign mod div power pow sqrt exp ln log log2 log10
    pi sin cos tan asin acos atan atan2 radians degrees width_bucket cbrt cot sinh cosh tanh
    asinh acosh atanh sind cosd tand gcd lcm scale min_scale trim_scale bit_count conv bin oct

    length char_length character_length octet_length lower upper initcap trim ltrim rtrim btrim
    substr substring substring_index left right replace translate reverse concat concat_ws instr
    locate position strpos split_part starts_with lpad rpad ascii chr char unicode hex md5 soundex
    field find_in_set regexp_replace regexp_like regexp_substr regexp_instr regexp_match
    printf format regexp_matches regexp_split_to_table regexp_split_to_array time_to_sec sec_to_time
    jsonb_object_agg json_object_agg array_remove to_char to_number
    to_tsvector to_tsquery plainto_tsquery websearch_to_tsquery phraseto_tsquery ts_rank ts_rank_cd
    ts_headline setweight strip numnode tsvector_to_array
    overlay insert mid lcase ucase elt strcmp ord unhex to_hex bit_length quote quote_literal
    quote_ident quote_nullable regexp_count string_to_table normalize encode decode convert_from
    convert_to to_base64 from_base64 sha1 sha2 sha256 sha512 crc32 like glob match against
    inet_aton inet_ntoa host masklen network family pg_size_pretty

    date time datetime timestamp julianday unixepoch strftime extract date_part date_trunc date_bin
    age make_date make_interval make_timestamp to_date to_timestamp timezone convert_tz date_add
    date_sub adddate subdate datediff timediff timestampadd timestampdiff date_format str_to_date
    from_unixtime unix_timestamp last_day year quarter month monthname week weekday weekofyear
    yearweek day dayname dayofmonth dayofweek dayofyear hour minute second microsecond
    justify_days justify_hours justify_interval make_time make_timestamptz isfinite makedate
    maketime addtime subtime time_format to_days from_days to_seconds period_add period_diff
    get_format

    json json_extract json_unquote json_value json_query json_type json_valid json_length json_keys
    json_contains json_array json_object json_array_length json_group_array json_group_object
    json_arrayagg json_objectagg json_each json_tree json_extract_path json_extract_path_text
    json_agg json_build_object json_build_array json_array_elements json_array_elements_text
    jsonb_agg jsonb_build_object jsonb_build_array jsonb_array_length jsonb_array_elements
    jsonb_array_elements_text jsonb_each jsonb_each_text jsonb_object_keys jsonb_typeof
    jsonb_extract_path jsonb_extract_path_text to_json to_jsonb row_to_json array_to_json
    jsonb_pretty json_typeof json_each_text json_object_keys json_to_record json_to_recordset
    jsonb_to_record jsonb_to_recordset json_strip_nulls jsonb_strip_nulls jsonb_object jsonb_set
    jsonb_insert
    jsonb_exists jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array
    jsonb_path_query_first json_set json_insert json_replace json_remove json_patch json_quote
    json_merge_patch json_merge_preserve json_array_append json_contains_path json_search
    json_depth json_exists json_overlaps json_pretty json_detailed json_compact json_table

    array array_length array_position array_to_string string_to_array cardinality unnest
    generate_series generate_subscripts array_append array_prepend array_cat array_replace
    array_positions array_lower array_upper array_dims array_ndims trim_array

    enum_range enum_first enum_last int4range int8range numrange daterange tsrange tstzrange
    isempty lower_inc upper_inc lower_inf upper_inf range_merge point

    numeric decimal dec float double varchar character varying nchar binary bit interval timestamptz
    timetz text int integer int2 int4 int8 float4 float8 bool
    """.split()  # noqa: SIM905
)
# A bracket can follow these, but they are not functions.
KEYWORDS_WITH_BRACKETS = frozenset(
    """
    select distinct distinctrow all from join straight_join lateral only on using where by group
    having window limit offset first next union intersect except values with materialized as rollup
    cube sets and or xor not in exists any some between symmetric is case when then else ilike to
    regexp rlike escape overlaps zone over filter rows range groups both leading trailing for
    placing columns system bernoulli repeatable partition index key
    """.split()  # noqa: SIM905
)
