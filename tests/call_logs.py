"""Scenes with a plain log of calls."""

import csv
import json

from scene import iso

import reconcile

HOUR = 3600


def line(order, at, returns=None, end=None, **more):
    row = {"tool": "charge", "time": iso(at), "arguments": json.dumps({"order": order})}
    return row | ({"result": json.dumps({"id": returns})} if returns else {}) | {"end_time": iso(end)} | more


def audited(scene, log, settings="", **other_logs):
    config = scene.without("events").write()
    for source, lines in {"log": log, **other_logs}.items():
        names = dict.fromkeys(name for row in lines for name in row)
        with (scene.folder / f"{source}.csv").open("w", newline="") as file:
            columns = [name for name in names if any(row.get(name) for row in lines)]
            writer = csv.DictWriter(file, columns, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(lines)
        config.write_text(config.read_text() + f'[sources.{source}]\nrole = "calls"\npath = "{source}.csv"\n{settings}')
    return reconcile.audit("2026-08", config)


def request(scene, name, at, *effects, order=None, ack=9, **task):
    scene.message(name, at)
    scene.task(name, at, ack=at + ack, **task)
    for number, offset in enumerate(effects, 1):
        scene.effect(f"{name}{number}", order or name, at + offset)
