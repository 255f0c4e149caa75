description: Gives the checked records of one PDF, after at most one round of repair.
graph:
  flow: |
    START -> pages
    pages ?error-> scan -> transcribe
    pages ?(output.includes('[No text on this page.]'))-> transcribe
    pages ?else-> extract
    transcribe -> extract -> normalise -> validate
    validate ?(output.route == 'fail' && visits < 2)-> repair -> patch -> normalise
    validate ?else-> END
  nodes:
    # The check gets its own copy of the text, and a damaged file fails here before any model is paid.
    - {id: pages, ref: extraction-read-pdf, input: {path: "{{input}}", max_chars: 1000000}}
    - {id: scan, ref: extraction_require_scan, input: {reason: "{{input.error.message}}"}}
    # A scan has no text to check against, so a second model types it out without seeing the reader's records.
    - {id: transcribe, ref: extraction-transcriber, input: "{{run.input}}"}
    - {id: extract, ref: extraction-reader, input: "{{run.input}}"}
    - {id: normalise, ref: extraction_normalise, input: {records: "{{input.records}}"}}
    - id: validate
      ref: extraction_validate
      input: {records: "{{input}}", text: "{{nodes.transcribe.output ?? nodes.pages.output}}"}
    - {id: repair, ref: extraction-repairer, input: {file: "{{run.input}}", problems: "{{input.problems}}"}}
    - {id: patch, ref: extraction_patch, input: {checked: "{{nodes.validate.output}}", fixes: "{{input.fixes}}"}}
