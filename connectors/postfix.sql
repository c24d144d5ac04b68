-- Words for a header as Postfix logs it: cut at 200 bytes, and with `?` for a line break or any unprintable byte.

create or replace macro encoded_word() as '=\?([\w-]+)\?([bBqQ])\?([^? ]*)\?=';

-- `? ` is a fold where a mailer would make one, before a word that passes column 76, unless a sentence may begin there.
create or replace macro with_folds(header) as list_reduce(
    string_split(header, '? '),
    lambda done, piece: done || case
        when regexp_matches(done, '^[\w-]+:$|' || encoded_word() || '$') then chr(10)
        when len(header) > 78 and len(split_part(done, chr(10), -1)) between 76 - len(split_part(piece, ' ', 1)) and 78
            and not regexp_matches(piece, '^\p{Lu}\p{Ll}') then chr(10)
        else '?'
    end || ' ' || piece
);

-- Null where a `? ` is left that could be the fold of a mailer with other habits.
create or replace macro unfolded(header) as
    case when len(header) <= 78 or not contains(header[50:], '? ') then replace(header, chr(10), '') end;

create or replace macro word_bytes(encoding, text) as case lower(encoding)
    when 'b' then try(from_base64(text))
    else try(unhex(array_to_string([
        if(len(code) = 3, code[2:], hex(replace(code, '_', ' '))) for code in regexp_extract_all(text, '=..|.')
    ], '')))
end;

create or replace macro charset_text(charset, bytes) as case
    when lower(charset) in ('utf-8', 'utf8', 'us-ascii') then try(decode(bytes))
    when lower(charset) = 'iso-8859-1'
        then array_to_string([chr(('0x' || code)::integer) for code in regexp_extract_all(hex(bytes), '..')], '')
end;

-- Null unless all of it can be restored.
create or replace macro decoded_header(text) as case
    when not contains(text, '?') then text
    when not regexp_matches(regexp_replace(text, encoded_word(), ' ', 'g'), '\?\?[\pL\d]|=\?') then list_reduce([
        coalesce(part.plain, charset_text(part.charset, word_bytes(part.encoding, part.content)))
        for part in regexp_extract_all(
            regexp_replace(text, '\?= +=\?', '?==?', 'g'),
            encoded_word() || '|([^=]+|=)',
            ['charset', 'encoding', 'content', 'plain']
        )
    ], lambda done, piece: done || piece)
end;
