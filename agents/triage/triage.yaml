name: triage
description: Sorts a support message, then files a bug ticket or drafts a reply. Asks a person when unsure.
graph:
  nodes:
    - {id: classify, ref: triage-classifier, route_on: intent, min_confidence: 0.8}
    - {id: ask, ref: triage-ask-intent, input: {context: "{{run.input}}"}}
    - {id: bug, ref: triage-ticket-writer, input: "{{run.input}}"}
    - {id: answer, ref: triage-reply-writer, input: "{{run.input}}"}
    - {id: save-ticket, ref: write_file, input: {path: ticket.md, content: "{{input}}"}}
    - {id: save-reply, ref: write_file, input: {path: reply.md, content: "{{input}}"}}
    - {id: report, value: "{{nodes.bug.output ?? nodes.answer.output}}\n\nSaved as {{input.path}}"}
  edges:
    - {from: classify, to: bug, route: bug}
    - {from: classify, to: answer, route: question}
    - {from: classify, to: ask, route: else}
    - {from: ask, to: bug, route: bug}
    - {from: ask, to: answer, route: question}
    - {from: bug, to: save-ticket}
    - {from: answer, to: save-reply}
    - {from: save-ticket, to: report}
    - {from: save-reply, to: report}
