"""The functions that the model's queries may call. Each works on its arguments alone."""

# Those that give another answer each time, so that a preview cannot foretell them.
MOVING = frozenset(
    """
    now curdate curtime current_date current_time current_timestamp localtime localtimestamp
    utc_date utc_time utc_timestamp random rand uuid gen_random_uuid sysdate clock_timestamp
    """.split()  # noqa: SIM905
)
HARMLESS = MOVING | frozenset(
    """
    count sum total avg min max every bool_and bool_or bit_and bit_or array_agg string_agg
    group_concat stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp
    median mode percentile_cont percentile_disc grouping
    row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value
    nth_value

    cast convert coalesce nullif ifnull isnull if iif greatest least typeof exists any all not row

    abs ceil ceiling floor round trunc truncate sign mod div power pow sqrt exp ln log log2 log10
    pi sin cos tan asin acos atan atan2 radians degrees width_bucket

    length char_length character_length octet_length lower upper initcap trim ltrim rtrim btrim
    substr substring substring_index left right replace translate reverse concat concat_ws instr
    locate position strpos split_part starts_with lpad rpad ascii chr char unicode hex md5 soundex
    field find_in_set regexp_replace regexp_like regexp_substr regexp_instr regexp_match
    printf format regexp_matches regexp_split_to_table regexp_split_to_array time_to_sec sec_to_time
    jsonb_object_agg json_object_agg array_remove to_char to_number
    to_tsvector to_tsquery plainto_tsquery websearch_to_tsquery ts_rank

    date time datetime timestamp julianday unixepoch strftime extract date_part date_trunc date_bin
    age make_date make_interval make_timestamp to_date to_timestamp timezone convert_tz date_add
    date_sub adddate subdate datediff timediff timestampadd timestampdiff date_format str_to_date
    from_unixtime unix_timestamp last_day year quarter month monthname week weekday weekofyear
    yearweek day dayname dayofmonth dayofweek dayofyear hour minute second

    json json_extract json_unquote json_value json_query json_type json_valid json_length json_keys
    json_contains json_array json_object json_array_length json_group_array json_group_object
    json_arrayagg json_objectagg json_each json_tree json_extract_path json_extract_path_text
    json_agg json_build_object json_build_array json_array_elements json_array_elements_text
    jsonb_agg jsonb_build_object jsonb_build_array jsonb_array_length jsonb_array_elements
    jsonb_array_elements_text jsonb_each jsonb_each_text jsonb_object_keys jsonb_typeof
    jsonb_extract_path jsonb_extract_path_text to_json to_jsonb row_to_json

    array array_length array_position array_to_string string_to_array cardinality unnest
    generate_series
    """.split()  # noqa: SIM905
)
