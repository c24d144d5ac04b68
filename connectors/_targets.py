"""Orders and tickets."""

from reconcile.connectors._preset import Preset


class Shopify(Preset):
    roles = ("effects",)
    version = 4
    signs = (
        {"Name": "", "Created at": "", "Lineitem name|Lineitem quantity|Lineitem sku": ""},
        {"Name": "", "Created at": "", "Financial Status": "", "Total": ""},
        {"id": r"\d+$", "total_price": "", "order_number|order_status_url": "", "line_items": ""},
        {"id": r"\d+$", "total_price": "", "financial_status": "", "created_at": ""},
        {"id|admin_graphql_api_id": "gid://shopify/Order/"},
    )
    rows = ("orders[]", "order", "data.orders.edges[]", "data.orders.nodes[]", "node")
    fields = {
        # The CSV has a row for each line item, and fills most columns only on an order's first.
        "_total": "`Total|total_price|totalPriceSet.shopMoney.amount`",
        "_name": "coalesce(case when `line_items|total_price` is null then `Name` end, row_no::varchar)",
        # Exports that were joined into one file have an order's first row twice.
        "_item": "(`Lineitem name`, `Lineitem sku`, _total is null)",
        "_is_first": "_item is not distinct from first(_item) over (partition by _name order by row_no)",
        "_order": "(_name, count_if(_is_first and _total is not null) over (partition by _name order by row_no))",
        "_id": "regexp_replace(max(`id`) over (partition by _order), '^gid://shopify/Order/', '')",
        "line_items": """case when `Lineitem name|Lineitem sku` is not null then list({
            'name': `Lineitem name`, 'sku': `Lineitem sku`, 'quantity': `Lineitem quantity`, 'price': `Lineitem price`
        } order by row_no) over (partition by _order) end""",
        "_status": "lower(`financial_status|displayFinancialStatus`)",
        # Cancelling an order that stays paid gives nothing back.
        "_is_undone": """_status in ('refunded', 'voided')
            or (`cancelled_at` is not null and not regexp_matches(_status, '^(paid|partially_)'))""",
        # Webhooks of refunds and fulfillments may lie among those of orders. A fulfillment gives nothing back.
        "_parent": """case
            when _total is null and `id` is not null and `Lineitem name|Lineitem sku` is null then `order_id`
        end""",
        "_moved": """try(from_json(
            if(_parent is null, json_extract(`refunds`, '$[*].transactions[*]')::json, `transactions`::json),
            '[{"kind": "varchar", "status": "varchar", "amount": "decimal(18, 3)", "currency": "varchar"}]'
        ))""",
        "_paid_back": "[each for each in _moved if each.kind = 'refund' and each.status = 'success']",
        "_sum": "list_sum([each.amount for each in _paid_back])::varchar",
        "_currency": "coalesce(`currency|currencyCode|totalPriceSet.shopMoney.currencyCode`, _paid_back[1].currency)",
        # A transaction is in the customer's currency. Words in place of an amount give a warning.
        "_refunded": """coalesce(
            `Refunded Amount|totalRefundedSet.shopMoney.amount`,
            case when _paid_back[1].currency <> _currency then 'refunded in ' || _paid_back[1].currency end,
            _sum,
            try(list_sum(
                json_extract_string(`refunds`, '$[*].totalRefundedSet.shopMoney.amount')::decimal(18, 3)[]
            ))::varchar,
            case
                when _status = 'partially_refunded' then _status
                when _status is null and `cancelled_at` is not null then 'canceled, and perhaps refunded'
            end
        )""",
    }
    columns = {
        "effect_id": "coalesce(_id, `Name`)",
        "same_as": "case when _id is null then `Name` end",
        "aliases": "[`Name`, `order_number`, 'gid://shopify/Order/' || _id]",
        "time": "`created_at`",
        "amount": "if(_parent is null, _total, _sum)",
        "currency": "_currency",
        "customer": "`email|customer.email|customer.id`",
        "reversed": """case
            when _is_undone then 'true'
            when _parent is null then coalesce(nullif(_refunded, '0'), '0.00')
        end""",
        "reversed_time": """coalesce(
            list_max(try(json_extract_string(`refunds`, '$[*].created_at'))), `cancelled_at`,
            case when _status = 'expired' then `updated_at` end
        )""",
        "reverses": "_parent",
        "has_pending_refund": "nullif('pending' in [each.status for each in _moved], false)",
        # An order that was edited down keeps its first total.
        "is_unpaid": """nullif(
            _status in ('pending', 'authorized', 'partially_paid', 'expired')
            or _refunded is null and try_cast(`current_total_price` as double) < try_cast(_total as double),
            false
        )""",
        "setback": """case
            when `cancelled_at` is not null then 'was canceled'
            when _status = 'expired' then 'has an expired payment'
        end""",
        "sequence": "epoch(try_cast(`updated_at` as timestamptz))",
    }
    excluded = {
        "line item": "`__parentId` is not null or (_total is null and count(_total) over (partition by _order) > 0)",
        "failed refund": """_parent is not null
            and list_bool_and([each.status in ('failure', 'error') for each in _moved])""",
        "reversal": "_parent is not null and bool_or(_parent is null) over ()",
    }


class GitHub(Preset):
    roles = ("effects",)
    version = 4
    signs = (
        {"repository.full_name": "", "sender.login": ""},
        {"zen": "", "hook_id": ""},
        {"id": "", "created_at": "", "user|author": "", "html_url|url": r"https://.*/(issues|pulls?|releases)/\w"},
        {"createdAt": "", "url": r"https://github\.com/.*/(issues|pull)/\d"},
    )
    rows = ("items[]",)
    fields = {
        "_is_webhook": "`sender` is not null",
        # A comment's payload holds its issue too.
        "_inside": "`comment|review|release|discussion|pull_request|issue`",
        "_made": "case when not _is_webhook then record when is_json(_inside, '{') then _inside end",
        "_id": "coalesce(_made->>'id', _made->>'url')",
        # A list names a comment's issue, and the repository, only by a URL.
        "issue_number": r"captured(`issue_url`, '/issues/(\d+)$')",
        "repo": "captured(`repository_url|issue_url`, '/repos/[^/]+/([^/]+)')",
    }
    columns = {
        "effect_id": "_id",
        # The command line's id is the API's node_id.
        "same_as": "case when try_cast(_id as bigint) is null then _id end",
        "aliases": "json_extract_string(_made, ['number', 'node_id', 'html_url', 'url'])",
        "time": "coalesce(_made->>'submitted_at', _made->>'published_at', _made->>'created_at', _made->>'createdAt')",
        "sequence": "epoch(try_cast(coalesce(_made->>'updated_at', _made->>'updatedAt') as timestamptz))",
    }
    excluded = {
        "not a creation": """_is_webhook and (
            _made is null or coalesce(`action`, '') not in ('opened', 'created', 'submitted', 'published')
        )""",
        "transferred": "`changes.old_issue` is not null",  # it opens anew, under another id
        "pull request in a list of issues": "not _is_webhook and `pull_request` is not null",
    }
