'use strict';

// As page_lines.cpp writes them. Lines that earlier versions stored end sooner.
const LINE_CELLS = ['device', 'name', 'verdict', 'note', 'change', 'role', 'cause_id', 'dtype', 'shape', 'max_abs', 'symptom',
                    'reason', 'where', 'kernel', 'opcode', 'core', 'start'];

// From 1; empty if the page has no room for that cause.
function causeNumber(data, run, id) {
  return data.causes.findIndex((cause) => cause.id === id && (cause.in_runs?.includes(run.number) ?? true)) + 1 || '';
}

function taskId(run, device, core, start) {
  return `${run.number}/${device}/${core}/${start}`;
}

function rowOfLine(data, run, line) {
  const cells = line.split('\t');
  const row = Object.fromEntries(LINE_CELLS.map((name, i) => [name, cells[i] || '']));
  const cause = row.cause_id && causeNumber(data, run, row.cause_id);
  return { ...row, cause, run: data.all_runs > 1 ? run.line[0] : '', line: cause && data.causes[cause - 1].line,
           finding: [row.note, row.symptom || row.reason].filter(Boolean).join('; '),
           id: `${run.number}/${row.device}/${row.name}`, task: row.start && taskId(run, row.device, row.core, row.start) };
}

function rowDetails(row) {
  const facts = ['run', 'device', 'name', 'dtype', 'shape', 'reason', 'symptom', 'where', 'note', 'kernel', 'line', 'cause_id']
    .filter((name) => row[name]).flatMap((name) => [element('dt', '', name.replace('_', ' ')), element('dd', '', row[name])]);
  return element('div', '', element('dl', '', ...facts),
                 element('p', 'links', row.cause ? causeLink(row.cause) : null,
                         row.task ? link('the rows of its task', { task: row.task, go: 'rows' }) : null));
}

function rowTable(data) {
  const linesOf = (run, rank) => (rank < 0 ? run.leading || [] : run.rows[rank]);
  const rows = [-1, 0, 1, 2, 3].flatMap((rank) => data.runs.flatMap((run) => linesOf(run, rank).map((line) => rowOfLine(data, run, line))));
  const gravity = ({ verdict, role }) => (verdict === 'ERROR' ? 0 : role === 'inherited' ? 2 : ['FAIL', 'suspect'].includes(verdict) ? 1 : 3);
  rows.sort((a, b) => gravity(a) - gravity(b));
  for (const { cause } of rows) if (cause) data.causes[cause - 1].rowsShown = (data.causes[cause - 1].rowsShown || 0) + 1;
  const failures = rows.filter(({ verdict, note }) => verdict === 'FAIL' && note !== 'informational').length;
  const columns = [
    { name: 'verdict', width: 7, menu: true }, { name: 'run', width: 9, menu: true }, { name: 'name', width: 16 },
    { name: 'kernel', width: 8, menu: true }, { name: 'opcode', width: 8, menu: true }, { name: 'core', width: 5, menu: true },
    { name: 'line', title: 'source line', width: 11, menu: true }, { name: 'role', width: 7.5, menu: true },
    { name: 'change', width: 9, menu: true }, { name: 'cause', width: 6, menu: true, draw: (row) => causeLink(row.cause, row.cause) },
    { name: 'max_abs', width: 7.5 }, { name: 'where', width: 9 }, { name: 'finding', width: 24 }];
  return section('Rows',
                 leftOut(rows.length, data.all_rows, 'rows', `Among them are ${grouped(failures)} of ${grouped(data.all_failures)} ` +
                         'failures: the worst of each cause in each kernel. results.csv.zst has all.'),
                 liveTable({ id: 'rows', columns, rows, facets: ['task'], describe: rowDetails }));
}

function runTable(data) {
  const names = ['run', 'verdict', 'compared', 'pass', 'fail', 'skip', 'error', 'suspect', 'missing', 'changes'];
  const rows = data.runs.map(({ line }) => Object.fromEntries(names.map((name, i) => [name, line[i]])));
  const columns = names.map((name) => ({ name, width: { run: 5, changes: 4, verdict: 1.4, compared: 1.3 }[name] || 1, menu: name === 'verdict' }));
  columns[0].draw = (row) => link(row.run, { run: row.run, go: 'rows' });
  return section('Runs', leftOut(rows.length, data.all_runs, 'runs', 'summary.json has all.'),
                 liveTable({ id: 'runs', prefix: 'runs.', columns, rows }));
}
