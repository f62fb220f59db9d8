//! What Python's tracker must see and undo: random edits against a fresh kernel, and the loops in
//! which a slow chunk must not run again.

use serde_json::json;

use super::differential::{Pool, check};
use crate::kernels::{Bench, has};

const PYTHON: Pool = Pool { file_name: "a.qmd", language: "python", ..Pool::EMPTY };

#[test]
#[ignore = "needs ipykernel"]
fn names_and_plain_objects_match_a_fresh_kernel() {
    let pool = Pool {
        first: &[
            "import heapq, collections, dataclasses, functools\nx = y = 1\nitems = [5, 3, 8]\n\
             alias = items\nnested = {'a': [1], 'b': items}",
            "def f(): return x\ndef g(seen=[]):\n    seen.append(1)\n    return len(seen)\n\
             class Box:\n    count = 0\n    def size(self): return len(items) + Box.count\n\
             box = Box()\nnumbers = iter(range(99))\ntick = g",
        ],
        chunks: &[
            "x = @N@",
            "x = 1",
            "x += @N@\nx",
            "y = x * @N@",
            "if y > @N@: x = 1",
            "for x in range(y % 3): pass",
            "del y",
            "y = @N@\ndel y",
            "x = @N@\nraise ValueError(x)",
            "try:\n    print(z)\nexcept NameError:\n    print('no z')",
            "z = @N@",
            "items = [@N@, 2, @N@]",
            "items.append(@N@)",
            "heapq.heapify(alias)",
            "alias = items",
            "alias = list(items)",
            "nested['a'].append(x)",
            "nested['b'] = alias\nprint(nested)",
            "nested = collections.defaultdict(list, a=items)",
            "print(nested['c'])",
            "def f(): return y + @N@",
            "def f():\n    global x\n    x = 1\n    return 0",
            "@functools.cache\ndef f():\n    print('computing')\n    return x",
            "print(f(), g(), tick())",
            "def counter(n):\n    def tick():\n        nonlocal n\n        n += 1\n        return n\n    \
             return tick\ntick = counter(@N@)",
            "Box.count += @N@",
            "box.label = items\nprint(box.size())",
            "@dataclasses.dataclass\nclass Box:\n    count: int = @N@\n    def size(self): return y\nbox = Box()",
            "numbers = (n * x for n in range(99))",
            "numbers = iter(items)",
            "print(next(numbers, None))",
            "print(eval('x' + ' + y'))",
            "exec('y = x + @N@')",
            "globals()['x'] = @N@",
            "print('z' in globals(), 'y' in dir())",
            "%%capture\ny = x + @N@",
            "from math import *\nx = floor(e * @N@)",
            "e = @N@\nprint(e)",
            "print(repr(_), repr(__))",
        ],
        console: &["x = 77", "items.clear()", "next(numbers)", "Box.count = 50", "g()", "del f"],
        probe: "print(x, items, alias, nested, alias is items, vars(box), Box.count)\nprint(y, f(), g())",
        ..PYTHON
    };
    check(&pool, 0..2);
}

#[test]
#[ignore = "needs ipykernel"]
fn arrays_frames_and_random_numbers_match_a_fresh_kernel() {
    let pool = Pool {
        first: &[
            "import random, numpy as np, pandas as pd\nrandom.seed(1)\nnp.random.seed(1)\n\
             rng = np.random.default_rng(1)\nlimit = 1",
            "a = np.arange(20_000.0)\nview = a[:3]\ndf = pd.read_csv('data.csv')\nsame = df\n\
             column = df['x']\ngroups = df.groupby('g')",
        ],
        chunks: &[
            "a = np.full(20_000, @N@.0)",
            "a *= @N@",
            "a[::-1].sort()",
            "view = a[1:4]",
            "view = a[:3].copy()",
            "view[0] += @N@",
            "np.add(view, limit, out=view)",
            "df = pd.read_csv('data.csv')",
            "df = df[df.x > @N@ - 5]",
            "df = df.assign(x=df.x * 2)",
            "df['z'] = df.x * df.shape[1]",
            "df.loc[df.index[:1], 'x'] += @N@",
            "df.sort_values('x', ascending=False, inplace=True)",
            "df.index.name = 'row@N@'",
            "df['g'] = df.g.astype('category')",
            "same = df",
            "same = df.copy(deep=False)",
            "column = df['x']",
            "column.iloc[:1] = @N@",
            "groups = df.groupby('g')",
            "print(groups.x.sum().to_dict())",
            "limit = @N@",
            "print(len(df.query('x > @' + 'lim' + 'it')))",
            "df.describe()",
            "random.seed(@N@)",
            "random.seed(1)",
            "limit = random.randint(1, 9)",
            "np.random.seed(@N@)",
            "np.random.shuffle(view)",
            "print(df.sample(frac=1).x.tolist())",
            "rng = np.random.default_rng(@N@)",
            "print(rng.integers(99))",
            "pd.set_option('display.max_rows', @N@)",
            "pd.options.display.float_format = lambda value: f'{value + limit:.1f}'",
            "np.set_printoptions(threshold=@N@, sign='+')",
        ],
        console: &["a[:] = 0", "df['x'] = 0", "rng.random()", "np.random.rand()", "random.seed(0)"],
        files: &[("data.csv", "x,g\n@N@,a\n@N@,b\n@N@,a\n9,b\n")],
        probe: "print(a[:5], view, limit, df, same, column, df.x / 2, sep='\\n')\n\
                print(random.random(), np.random.rand(), rng.random())",
        ..PYTHON
    };
    check(&pool, 0..1);
}

#[test]
#[ignore = "needs ipykernel"]
fn settings_modules_and_files_match_a_fresh_kernel() {
    let pool = Pool {
        first: &[
            "import csv, decimal, logging, math, os, pathlib, sqlite3, string, subprocess, sys\n\
             import threading, warnings, xml\nhome = pathlib.Path.cwd()\ntext = ''\n\
             lines = open('data.txt')\ndb = sqlite3.connect(':memory:')\n\
             db.execute('create table t (n)');",
        ],
        chunks: &[
            "os.environ['LEVEL'] = '@N@'",
            "os.environ.pop('LEVEL', None)",
            "os.makedirs(home / 'inner', exist_ok=True)\nos.chdir(home / 'inner')",
            "os.chdir(home)",
            "sys.path.append('extra@N@')",
            "warnings.simplefilter('error', FutureWarning)",
            "try:\n    warnings.warn('old', FutureWarning, 99)\nexcept FutureWarning:\n    text = 'raised'",
            "logging.getLogger('report').setLevel(@N@0)",
            "decimal.getcontext().prec = @N@",
            "math.answer = @N@",
            "setattr(math, 'ans' + 'wer', [@N@])",
            "string.Template.mark = @N@",
            "csv.register_dialect('d@N@')",
            "import xml.dom",
            "print(xml.dom.XML_NAMESPACE)",
            "import helper\ntext = helper.LEVEL",
            "from helper import count\nprint(count())",
            "import helper\nhelper.LEVEL = 0",
            "text = (home / 'data.txt').read_text()",
            "text = os.path.getsize(home / 'data.txt')",
            "text = subprocess.check_output(['cat', home / 'data.txt'])",
            "lines = open(home / 'data.txt')",
            "print(lines.readline())",
            "db.execute('insert into t values (@N@)');",
            "print(db.execute('select sum(n) from t').fetchall())",
            "worker = threading.Thread(target=lambda: os.environ.update(LEVEL=str(text)))\n\
             worker.start()\nworker.join()",
            "threading.Thread(target=lambda: threading.Event().wait(), name='waiter', daemon=True).start()",
        ],
        console: &[
            "os.environ['LEVEL'] = 'console'",
            "math.answer = 0",
            "lines.read()",
            "db.close()",
        ],
        files: &[
            ("data.txt", "@N@\n@N@\n@N@\n"),
            (
                "helper.py",
                "LEVEL = @N@\ncalls = []\ndef count():\n    calls.append(1)\n    return len(calls) + LEVEL\n",
            ),
        ],
        probe: "print(text, os.environ.get('LEVEL'), os.getcwd() == str(home), decimal.Decimal(1) / 3)\n\
                print([it for it in sys.path if it.startswith('extra')], sorted(csv.list_dialects()))\n\
                print(logging.getLogger('report').level, getattr(math, 'answer', None))\n\
                print(getattr(string.Template, 'mark', None))\n\
                print(sum(it.name == 'waiter' for it in threading.enumerate()))",
        ..PYTHON
    };
    check(&pool, 0..1);
}

#[test]
#[ignore = "needs ipykernel"]
fn figures_match_a_fresh_kernel() {
    let pool = Pool {
        first: &["import matplotlib, matplotlib.pyplot as plt\nfig, ax = plt.subplots(dpi=9)"],
        chunks: &[
            "plt.rcParams['lines.linewidth'] = @N@",
            "plt.style.use('ggplot')",
            "matplotlib.use('Agg')",
            "fig, ax = plt.subplots(dpi=9)",
            "ax.plot([@N@])\nNone",
            "plt.figure(dpi=9)\nprint(len(plt.get_fignums()))",
            "plt.close('all')",
        ],
        console: &["plt.rcParams['axes.grid'] = True", "ax.clear()"],
        probe: "print(plt.rcParams['lines.linewidth'], plt.rcParams['axes.grid'], plt.get_fignums())\n\
                print([line.get_ydata() for line in fig.axes[0].lines])",
        ..PYTHON
    };
    check(&pool, 0..1);
}

/// A document whose `load` chunk counts its runs, and whose `last` chunk is for each test to fill.
fn after_load(load: &str) -> Bench {
    let text = format!(
        "```{{python}}\n#| label: load\nwith open('runs', 'a') as runs: runs.write('x')\n{load}\n```\n\n\
         ```{{python}}\n#| label: last\npass\n```\n"
    );
    let mut bench = Bench::with("a.qmd", &text, |_, _| ());
    bench.ask("execute_all_cells").ok();
    bench
}

fn try_last(bench: &mut Bench, code: &str) -> crate::support::Reply {
    bench.call("replace_cell_source", json!({ "chunk": "last", "new_source": code })).ok();
    bench.chunk("last")
}

#[test]
#[ignore = "needs ipykernel"]
fn trying_a_last_chunk_again_never_repeats_the_load() {
    let mut bench = after_load(
        "import numpy as np, pandas as pd\ndf = pd.DataFrame({'x': [1, 2, 4], 'g': list('aab')})\n\
         a = np.zeros(50_000)\nrng = np.random.default_rng(1)\nmodel = np.polynomial.Polynomial([1, 2])",
    );
    for (code, expected) in [
        ("import matplotlib.pyplot as plt\nplt.plot(df.x, model(a[:3]))\nprint(df.x.sum())", "7"),
        ("import matplotlib.pyplot as plt\nplt.style.use('ggplot')\ndf.plot.bar(x='g')", "Axes"),
        ("import matplotlib\nprint('grid', matplotlib.rcParams['axes.grid'])", "grid False"),
        ("np.random.seed(1)\nprint(np.random.randint(99), rng.integers(99))", "37 46"),
        ("df['x'] *= 10\ndf.drop(columns='g', inplace=True)\nprint(df.x.sum())", "70"),
        ("a += 1\nprint(a.sum(), df.groupby('g').x.sum().to_dict())", "50000.0 {'a': 3, 'b': 4}"),
        ("limit = 1\nprint('rows', len(df.query('x > @limit')))", "rows 2"),
    ] {
        for _ in 0..2 {
            has(&try_last(&mut bench, code).ok(), &[expected]);
        }
    }
    assert_eq!(bench.folder.read("runs"), "x");
}

#[test]
#[ignore = "needs ipykernel"]
fn a_failed_or_interrupted_chunk_is_undone_without_a_restart() {
    let mut bench = after_load("items = [1]");
    has(&try_last(&mut bench, "items.append(2)\n1 / 0").error(), &["ZeroDivisionError"]);
    let sleep = "items.append(3)\nopen('asleep', 'w').close()\nimport time\ntime.sleep(250)";
    let id = bench.start("execute_code", json!({ "code": sleep, "timeout": 280 }));
    crate::kernels::eventually(|| std::fs::exists(bench.folder.path("asleep")).unwrap());
    bench.ask("interrupt_kernel").ok();
    bench.server.finish_call(&id).error();
    has(&try_last(&mut bench, "print(items, 'time' in dir())").ok(), &["[1] False"]);
    assert_eq!(bench.folder.read("runs"), "x");
}

#[test]
#[ignore = "needs ipykernel"]
fn an_array_too_large_to_copy_unasked_is_made_again_once() {
    let mut bench = after_load("import numpy as np\na = np.zeros(9_000_000)\nview = a[:2]");
    for _ in 0..3 {
        has(&try_last(&mut bench, "a += 1\nprint(view)").ok(), &["[1. 1.]"]);
    }
    assert_eq!(bench.folder.read("runs"), "xx");
}

#[test]
#[ignore = "needs ipykernel"]
fn a_final_semicolon_hides_the_value_as_in_a_render() {
    let mut bench = after_load("x = 4000");
    assert!(!try_last(&mut bench, "x + 321; # hidden").ok().contains("4321"));
    has(&try_last(&mut bench, "x + 321").ok(), &["4321"]);
}

#[test]
#[ignore = "needs ipykernel"]
fn the_tracker_shows_in_no_names_modules_or_tracebacks() {
    let mut bench = after_load("import os, sys");
    let listing = "print([it for it in [*globals(), *sys.modules] if 'rmd_' in it])";
    has(&try_last(&mut bench, listing).ok(), &["[]"]);
    let failing = "import traceback\ntry:\n    os.stat('missing')\nexcept OSError as error:\n    \
                   print('frames', len(traceback.extract_tb(error.__traceback__)))";
    has(&try_last(&mut bench, failing).ok(), &["frames 1"]);
}
