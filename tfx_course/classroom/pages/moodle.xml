<?xml version="1.0" encoding="UTF-8"?>
<quiz>
{%- for question in questions %}
  <question type="multichoice">
    <name><text>{{ title }} {{ question.number }}</text></name>
    <questiontext format="html"><text>{{ question.text | markdown | forceescape }}</text></questiontext>
    <defaultgrade>{{ number(worth[question.number]) }}</defaultgrade>
    <single>true</single>
    <shuffleanswers>true</shuffleanswers>
    <answernumbering>ABCD</answernumbering>
    {%- for choice in question.choices %}
    <answer fraction="{{ 100 if loop.index0 == question.right else 0 }}" format="html">
      <text>{{ choice | markdown | forceescape }}</text>
      <feedback format="html"><text>{{ question.reasons[loop.index0] | markdown | forceescape }}</text></feedback>
    </answer>
    {%- endfor %}
  </question>
{%- endfor %}
</quiz>
