-- Amounts as machines and people write them.

-- The type holds more, but so must the sum of many.
create macro as_amount(text) as try_cast(text as decimal(31, 9))::decimal(38, 9);

create macro plain_amount(text, decimal_mark) as case
    when decimal_mark = ',' and regexp_matches(text, '\.\d{3}$') then null
    when regexp_matches(text, '^\d{1,9}(\.\d{1,9})?$') then text::decimal(18, 9)::decimal(38, 9)
    when regexp_matches(text, '^[+-]?\d*\.?\d+([eE][+-]?\d+)?$') then as_amount(text)
end;

create macro unread_amount(text, advice) as 'the amount "' || left(text, 40) || '" cannot be read; ' || case
    when regexp_matches(text, '^\D*\d{1,3}[.,]\d{3}\D*$') then 'add decimal_mark = "." or "," to its source'
    else advice
end;

-- Without its currency and the spaces between its thousands, and with any minus in front.
create macro bare_amount(text) as regexp_replace(
    regexp_replace(
        replace(text, '−', '-'),
        '[A-Z]{0,2}[$¢-¥₠-₿฿￥]|[\s\x{a0}\x{2009}\x{202f}''’]|\b[A-Z]{3}\b|^[A-Z]{3}|[A-Z]{3}$|'
        || '(?:zł|[Kk]r|Kč|Ft|lei|Fr|Rs|руб|円|元)\.?|[.,]-',
        '', 'g'
    ),
    '^\((.*)\)$|^(.*\d)-$', '-\1\2'
);

create macro currency_in(text) as nullif(replace(replace(
    regexp_replace(text, '[\d\s\x{a0}\x{2009}\x{202f}''’.,()+−-]', '', 'g'), '€', 'EUR'), '£', 'GBP'
), '');

-- "1,234" could be either of two amounts, and stays unread.
create macro read_amount(text) as as_amount(case
    when regexp_matches(text, '^[+-]?\d*\.?\d+([eE][+-]?\d+)?$') then text
    when regexp_matches(text, '^[+-]?\d{1,3}(,\d{2,3})*,\d{3}(\.\d+|,\d{3})$') then replace(text, ',', '')
    when regexp_matches(text, '^[+-]?(\d{1,3}(\.\d{3})+(,\d+|\.\d{3})|\d+,(\d\d?|\d{4,})|(0|\d{4,}),\d+)$')
        then replace(replace(text, '.', ''), ',', '.')
end);

-- What a request says that an operation is worth, unless it names another currency.
create macro worth_in(paid_currency, amount, currency) as
    case when (upper(trim(currency)) <> paid_currency) is not true then read_amount(bare_amount(amount)) end;

create macro reads_two_ways(bare) as regexp_matches(bare, '^[+-]?[1-9]\d{0,2}[.,]\d{3}$');

-- Such an amount as in 1234.5, given its decimal mark. Any other is null.
create macro by_mark(bare, mark) as case
    when not reads_two_ways(bare) then null
    when mark = ',' then replace(replace(bare, '.', ''), ',', '.')
    when mark = '.' then replace(bare, ',', '')
end;

-- A cell loses its JSON type, and the number 1.234 must not read two ways, as its text does. So it gets a tenth
-- decimal, which an amount's nine round away. A zero would not survive parsing.
create macro padded_numbers(document) as
    regexp_replace(document, '([:\[,]\s*-?[1-9]\d{0,2}\.\d{3})(\s*[,\]}])', '\10000001\2', 'g');
