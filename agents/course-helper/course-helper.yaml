description: Answers a student from the course notes with a checked citation, or admits that it does not know.
input_schema: {type: string, minLength: 1}
memory: {scope: "course-helper/{{run.person}}"}
graph:
  flow: |
    START -> find
    find ?(output.length > 0)-> covered -> answer -> check
    find ?else-> admit
    check ?pass-> note -> reply
    check ?(output.route == 'fail' && visits < 2)-> answer
    check ?else-> admit
  nodes:
    - {id: find, ref: course_helper_find}
    - {id: covered, ref: recall, input: {limit: 20}}
    - id: answer
      ref: course-helper-tutor
      input: {question: "{{run.input}}", sections: "{{nodes.find.output}}", covered: "{{input}}"}
    - {id: check, ref: course_helper_check, input: {answer: "{{input}}", sections: "{{nodes.find.output}}"}}
    - {id: note, ref: remember, input: "Asked '{{run.input}}', and was shown {{input.cited}}."}
    - {id: reply, value: "{{nodes.check.output.reply}}"}
    - {id: admit, ref: course_helper_admit, input: {sections: "{{nodes.find.output}}"}}
