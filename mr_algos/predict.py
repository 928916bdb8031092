"""A saved model applied to files: what `mr-algos predict` does."""

from dataclasses import replace

from mr_algos.mapreduce.label import label_rows
from mr_algos.mapreduce.session import Session, Summary
from mr_algos.models import load_model
from mr_algos.options import Inputs, Options, StrPath, as_paths
from mr_algos.records.table import Rules


def run_predict(inputs: Inputs, model: StrPath, options: Options | None = None) -> Summary:
    """Give the rows of `inputs` their clusters in a model.json, and return the summary.

    `inputs` is a file, folder or glob, or a list of them. The result goes to the folder `options.output`,
    or its lines to standard output. Raises `MrAlgosError`.
    """
    options = options or Options()
    with Session(options) as session:
        if session.result:
            session.result.check_input(model)
        loaded = load_model(session.fetch(model))
        columns, roles = loaded.schema.match(session.open(as_paths(inputs)))
        session.say(f"Input {columns.describe(roles, amount='weight')}")
        table = columns.table(replace(roles, keep=columns.kept(roles.id)), Rules(missing_allowed=loaded.takes_gaps))
        summary, _ = label_rows(session, table, loaded)
        files = {}
        if options.report:
            from mr_algos.report.predict import predict_page

            files["report.html"] = predict_page(summary, table.name, str(model))
        session.finish(table, summary, files)
    return summary
