"""Running a paid study: launch, sync, pay and stop, written once for every recruiter."""

from attention_mnist.core.fieldwork.claim_decisions import (
    approve,
    compensate,
    notify,
    reject,
    request_return,
    settle,
)
from attention_mnist.core.fieldwork.launch_plan import plan_extension, plan_launch
from attention_mnist.core.fieldwork.launching import extend, launch, links_of
from attention_mnist.core.fieldwork.ledger_export import ledger_rows, to_csv
from attention_mnist.core.fieldwork.paying import pay, plan_payments
from attention_mnist.core.fieldwork.payment_lists import payment_list, record_list_paid, undo_list_paid
from attention_mnist.core.fieldwork.roster_file import read_roster
from attention_mnist.core.fieldwork.rosters import personal_links, reissue, roster_rows
from attention_mnist.core.fieldwork.status_report import status
from attention_mnist.core.fieldwork.stopping import stop
from attention_mnist.core.fieldwork.syncing import sync, watch

__all__ = [
    "approve",
    "compensate",
    "extend",
    "launch",
    "ledger_rows",
    "links_of",
    "notify",
    "pay",
    "payment_list",
    "personal_links",
    "plan_extension",
    "plan_launch",
    "plan_payments",
    "read_roster",
    "record_list_paid",
    "reissue",
    "reject",
    "request_return",
    "roster_rows",
    "settle",
    "status",
    "stop",
    "sync",
    "to_csv",
    "undo_list_paid",
    "watch",
]
