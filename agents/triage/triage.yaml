name: triage
description: Sorts a support message, then files a bug ticket or drafts a reply. Asks a person when unsure.
graph:
  nodes:
    - {id: classify, ref: triage-classifier, route_on: intent, min_confidence: 0.8}
    - {id: ask, ref: triage-ask-intent, input: {context: "{{run.input}}"}}
    - {id: bug, ref: triage-ticket-writer, input: "{{run.input}}"}
    - {id: answer, ref: triage-reply-writer, input: "{{run.input}}"}
    - {id: check, ref: triage_check_reply, input: {reply: "{{input}}", message: "{{run.input}}"}, forward: "{{input}}"}
    - id: take-over
      ref: triage-ask-reply
      input: {context: "{{run.input}}\n\nThe draft:\n{{input}}\n\n{{nodes.check.output.feedback}}"}
      forward: "{{output.answer}}"
    - {id: save-ticket, ref: write_file, input: {path: ticket.md, content: "{{input}}"}}
    - {id: save-reply, ref: write_file, input: {path: reply.md, content: "{{input}}"}}
    - {id: report, value: "{{nodes.bug.output ?? nodes.take-over.output.answer ?? nodes.answer.output}}\n\nSaved as {{input.path}}"}
  edges:
    - {from: classify, to: bug, route: bug}
    - {from: classify, to: answer, route: question}
    - {from: classify, to: ask, route: else}
    - {from: ask, to: bug, route: bug}
    - {from: ask, to: answer, route: question}
    - {from: bug, to: save-ticket}
    - {from: answer, to: check}
    - {from: check, to: save-reply, route: pass}
    - {from: check, to: answer, condition: "output.route == 'fail' && visits < 2"}
    - {from: check, to: take-over, route: else}
    - {from: take-over, to: save-reply}
    - {from: save-ticket, to: report}
    - {from: save-reply, to: report}
