description: Gives the checked records of one PDF, after at most one round of repair.
graph:
  flow: |
    START -> pages -> extract -> normalise -> validate
    validate ?(output.route == 'fail' && visits < 2)-> repair -> patch -> normalise
    validate ?else-> END
  nodes:
    # The check gets its own copy of the text, and a damaged file fails here before any model is paid.
    - {id: pages, ref: extraction-read-pdf, input: {path: "{{input}}", max_chars: 1000000}}
    - {id: extract, ref: extraction-reader, input: "{{run.input}}"}
    - {id: normalise, ref: extraction_normalise, input: {records: "{{input.records}}"}}
    - {id: validate, ref: extraction_validate, input: {records: "{{input}}", text: "{{nodes.pages.output}}"}}
    - {id: repair, ref: extraction-repairer, input: {file: "{{run.input}}", problems: "{{input.problems}}"}}
    - {id: patch, ref: extraction_patch, input: {checked: "{{nodes.validate.output}}", fixes: "{{input.fixes}}"}}
