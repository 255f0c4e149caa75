description: Writes the report for a week, such as 2026-W11, in which every figure comes from the data.
memory: {scope: weekly-report}
graph:
  flow: |
    START -> gather -> sections, last-week -> edit -> save, keep -> report
    sections = fanout(weekly-report-writer, over="input.sections")
  nodes:
    - {id: gather, ref: weekly_report_gather}
    - {id: last-week, ref: recall, input: {query: "{{input.previous_tag}}", limit: 1}}
    - id: edit
      ref: weekly-report-editor
      input:
        week: "{{nodes.gather.output.week}}"
        data: "{{nodes.gather.output.sections}}"
        drafts: "{{nodes.sections.output}}"
        last_report: "{{nodes.last-week.output[0].text ?? null}}"
    - {id: save, ref: write_file, input: {path: "{{nodes.gather.output.week}}.md", content: "{{input}}\n"}}
    - {id: keep, ref: remember, input: "{{nodes.gather.output.tag}}\n{{input}}"}
    - {id: report, value: "{{nodes.edit.output}}\n\nSaved as {{nodes.save.output.path}}"}
