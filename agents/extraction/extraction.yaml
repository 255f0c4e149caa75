description: Turns a folder of delivery notes under data/pdfs, such as march, into one CSV file.
input_schema: {type: string, minLength: 1}
graph:
  flow: |
    START -> list
    list ?(output.length > 0)-> read -> table -> save, judge -> report
    list ?else-> empty
  nodes:
    - {id: list, ref: extraction-list-pdfs, input: {path: "{{input.trim()}}", glob: "*.[pP][dD][fF]"}}
    - {id: read, ref: extraction-file, over: input, files: "{{item}}", cache: true, on_item_error: collect}
    - {id: table, ref: extraction_table, input: {files: "{{nodes.list.output}}", results: "{{input}}"}}
    - {id: save, ref: write_file, input: {path: deliveries.csv, content: "{{input.csv}}"}}
    - {id: judge, ref: extraction-judge, over: sample, files: "{{item.file}}", cache: true, on_item_error: collect}
    - id: report
      ref: extraction_report
      input: {table: "{{nodes.table.output}}", verdicts: "{{nodes.judge.output}}", path: "{{nodes.save.output.path}}"}
    - {id: empty, value: "There are no PDFs in {{run.input}}."}
