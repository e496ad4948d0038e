"""`bestreply study`."""

from argparse import Namespace

from ..reports import new_axes
from ..reports.record import as_json
from ..reports.style import save_figure
from ..reports.sweeps import plot_chart
from ..scenarios.files.values import nearest
from ..scenarios.studies import STUDIES, balkanski_zhu, hossain_shah, open_questions
from ..scenarios.sweeps.folder import Folder
from .failures import exit_code
from .output import RESUME, working


def run(args: Namespace) -> int:
    """Run a study, or resume it, and write its tables and figures."""
    if args.name not in STUDIES:
        raise ValueError(
            f"no study is called {args.name!r}.{nearest(args.name, STUDIES)}"
            f" There are: {', '.join(STUDIES)}."
        )
    out = args.name + "-quick" * args.quick if args.out is None else args.out
    housing = args.california, args.taipei
    workers = {"jobs": args.jobs, "cluster": args.cluster}
    with working(RESUME):
        if args.name == "hossain-shah":
            found = hossain_shah(out, args.quick, *housing, **workers)
        elif any(housing):
            raise ValueError("--california and --taipei are for the study hossain-shah")
        else:
            study = balkanski_zhu if args.name == "balkanski-zhu" else open_questions
            found = study(out, args.quick, **workers)
        with (folder := Folder(out)).drafts() as drafts:
            for name, chart in found.charts.items():
                save_figure(plot_chart(chart, new_axes()), drafts / f"{name}.png")
    tables, figures = [f"{n}.csv" for n in found.tables], [f"{n}.png" for n in found.charts]
    if args.json:
        sweeps = {n: r.counts | {"computed": r.computed} for n, r in found.sweeps.items()}
        files = {"out": str(folder.path), "tables": tables, "figures": figures}
        print(as_json({"study": args.name, "sweeps": sweeps, **files, "notes": found.notes}))
    else:
        print(*(f"{name}: {r.headline}" for name, r in found.sweeps.items()), sep="\n")
        print(*found.notes, f"Wrote to {folder.path}:", sep="\n")
        print(f"  tables   {', '.join(tables)}\n  figures  {', '.join(figures)}")
    return exit_code(found.errors)
