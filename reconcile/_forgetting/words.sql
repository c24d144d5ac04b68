-- The words of JSON text at any depth, as names.py finds them. A quote ends a phrase.
create macro words_of(text, is_composed) as [
    regexp_extract_all(
        lower(replace([
            if(is_composed, nfc_normalize(plain), plain) for plain in [coalesce(try(('"' || bare || '"')->>'$'), bare)]
        ][1], '%40', '@')),
        '"|\+?[\pL\pN_]+(?:[.@+-][\pL\pN_]+)*'
    )
    for bare in [replace(replace(
        regexp_replace(
            regexp_replace(
                regexp_replace(text, '"[A-Za-z_]+\\*"\s*:', '"', 'g'), '\\+u([0-9a-fA-F]{4})', chr(1) || '\1', 'g'
            ),
            '\\+[nrtbf]?', ' ', 'g'
        ),
        '"', '\"'
    ), chr(1), '\u')]
][1];

create macro words_in(text) as words_of(text, true);

-- An effect's `customer` may be a list.
create macro names_in(customer) as coalesce(
    case when customer ^@ '[' then try(json_extract_string(customer, '$[*]'))::varchar[] end, [customer]
);

create macro phrase_of(name, is_composed := true) as
    array_to_string([word for word in words_of(to_json(name)::varchar, is_composed) if word <> '"'], ' ');
