"""A series of notebooks, executed by papermill side by side."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import papermill
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbconvert.filters import strip_ansi
from nbformat import NotebookNode
from papermill.translators import PythonTranslator

from nglab import bundled
from nglab.errors import InputError, RunError
from nglab.kernels import Kernel, Kernels
from nglab.report.chapters import tags
from nglab.runs.folders import PathName
from nglab.runs.progress import Watcher
from nglab.study import Study, share
from nglab.threads import checkpoint

CELL_SECONDS = 3_600  # NGLAB_CELL_TIMEOUT replaces it.
_ANSWER = re.compile(r"<details[^>]*>\s*<summary>\W*Answer.*?</details>", re.DOTALL | re.IGNORECASE)

# A notebook need not declare the parameters that it is given, so papermill's warning is noise.
logging.getLogger("papermill").addHandler(logging.NullHandler())


class Series(NamedTuple):
    """The notebooks that a run executes."""

    notebooks: dict[str, NotebookNode]  # By file name, with only the cells that are to run.
    folder: Path | None  # A user's own folder, which is where the notebooks expect to run.
    lessons: bool


def read_series(
    folder: PathName | None = None, *, lessons: bool = False, answers: bool = True
) -> Series:
    """The notebooks in a folder, in the order of their names; by default those of nglab.

    Widget cells are dropped, and so are lesson cells unless `lessons` is set. A notebook that has
    no cell left is no part of the series. Without `answers`, the exercises lose their folded ones.
    """
    own = None if folder is None else Path(folder).expanduser().absolute()
    paths = sorted((own or bundled.NOTEBOOKS).glob("[!.]*.ipynb"))
    if not paths:
        raise InputError(
            f'There are no notebooks in "{folder or bundled.NOTEBOOKS}". '
            '"nglab init DIR" makes a folder of them.'
        )
    dropped = {"widget", "injected-parameters"} | (set() if lessons else {"lesson"})
    notebooks = {
        path.name: found for path in paths if (found := _read(path, dropped, answers)).cells
    }
    return Series(notebooks, own, lessons)


def _read(path: Path, dropped: set[str], answers: bool) -> NotebookNode:
    try:
        notebook = nbformat.read(path, as_version=4)
        notebook.cells = [cell for cell in notebook.cells if not tags(cell) & dropped]
        for cell in notebook.cells:
            if cell.cell_type == "markdown" and not answers:
                cell.source = _ANSWER.sub("", cell.source)
    except (ValueError, TypeError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(
            f"{path.name} is not a notebook that Jupyter can read. Repair it, or move it out of "
            "the folder."
        ) from error
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook.metadata.kernelspec = kernel
    return notebook


@contextmanager
def executing(
    series: Series, study: Study, run: Path, kernels: Kernels, watcher: Watcher
) -> Iterator[Callable[[], dict[str, NotebookNode]]]:
    """Execute each notebook on a study that is saved as `run/study.toml`, into `run/notebooks`.

    The kernels get the fitted study itself, so they neither read its input nor fit again.
    They work during the block, which gets a function that waits for the executed notebooks, in
    order. However the block ends, it leaves no notebook running.
    """
    output = run / "notebooks"
    output.mkdir()
    values = {"n_clusters": int(study.k), "seed": study.settings.seed, "decided": study.decided}
    given = {"study": str(run / "study.toml"), "output_dir": str(output), **values}
    # The run folder is about to move, so the saved notebooks get paths that move with it.
    saved = {"study": "../study.toml", "output_dir": ".", **values}
    busy: dict[str, Kernel] = {}

    def execute(name: str, variables: dict[str, str]) -> NotebookNode:
        with kernels.lend() as busy[name]:
            notebook = _execute(name, series.notebooks[name], given, variables, busy[name])
            del busy[name]
        notebook.metadata.papermill.update(parameters=saved, input_path=name, output_path=name)
        for cell in notebook.cells:
            if "injected-parameters" in tags(cell):
                cell.source = PythonTranslator.codify(saved)
        nbformat.write(notebook, output / name)
        return notebook

    def finish() -> dict[str, NotebookNode]:
        while waiting:
            for future in wait(waiting, 0.2, FIRST_COMPLETED).done:
                future.result()
                waiting.remove(future)
                watcher.step(f"Ran {names[future]}", 0.95 - 0.25 * len(waiting) / len(names))
            checkpoint(1 - len(waiting) / len(names))
        return {names[future]: future.result() for future in sorted(names, key=names.__getitem__)}

    with share(study, run / "study.toml") as shared:
        pool = ThreadPoolExecutor(kernels.at_once)
        longest_first = sorted(series.notebooks, key=lambda x: -len(series.notebooks[x].cells))
        names = {pool.submit(execute, name, shared): name for name in longest_first}
        waiting = set(names)
        try:
            yield finish
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            while not all(future.done() for future in waiting):  # One may be starting just now.
                for kernel in list(busy.values()):
                    kernel.kill()
                wait(waiting, 0.1)


def _execute(
    name: str,
    notebook: NotebookNode,
    parameters: dict[str, Any],
    variables: dict[str, str],
    kernel: Kernel,
) -> NotebookNode:
    """An executed copy of a notebook. `variables` are set in the kernel's environment."""
    seconds = int(os.environ.get("NGLAB_CELL_TIMEOUT") or CELL_SECONDS)
    try:
        # Given no paths, papermill formats no braces and changes no working folder.
        return papermill.execute_notebook(
            deepcopy(notebook),
            None,
            parameters,
            progress_bar=False,
            execution_timeout=seconds,
            start_timeout=300,
            km=kernel,
            on_notebook_start=lambda notebook: kernel.reset(variables),
        )
    except papermill.PapermillExecutionError as error:
        kind = InputError if error.ename == "InputError" else RunError
        cause = strip_ansi(f"{error.ename}: {error.evalue}")
        cell = "\n".join(f"    {line}" for line in error.source.splitlines()[:12])
        raise kind(f"{name} failed. {cause}\nIn this cell:\n{cell}") from error
    except CellTimeoutError as error:
        raise RunError(
            f"{name} failed: a cell ran for more than {seconds:,} seconds. To allow more, set "
            "the variable NGLAB_CELL_TIMEOUT."
        ) from error
    except DeadKernelError as error:
        raise RunError(
            f"{name} failed: its kernel died. If memory ran out, set NGLAB_THREADS=1 to run "
            "one notebook at a time."
        ) from error
    except RuntimeError as error:
        raise RunError(f"{name} failed: its kernel did not start. {error}") from error
