<?xml version="1.0" encoding="UTF-8"?>
{%- macro material(text) -%}
<material><mattext texttype="text/html">{{ text | markdown | forceescape }}</mattext></material>
{%- endmacro %}
<questestinterop xmlns="http://www.imsglobal.org/xsd/ims_qtiasiv1p2">
  <assessment ident="{{ ident }}" title="{{ title }}">
    <section ident="root_section">
    {%- for question in questions %}
      {%- set first = 100 * loop.index %}
      <item ident="{{ ident }}_{{ loop.index }}" title="{{ question.number }}">
        <itemmetadata><qtimetadata>
          <qtimetadatafield><fieldlabel>question_type</fieldlabel><fieldentry>multiple_choice_question</fieldentry></qtimetadatafield>
          <qtimetadatafield><fieldlabel>points_possible</fieldlabel><fieldentry>{{ number(worth[question.number]) }}</fieldentry></qtimetadatafield>
        </qtimetadata></itemmetadata>
        <presentation>
          {{ material(question.text) }}
          <response_lid ident="response1" rcardinality="Single"><render_choice>
            {%- for choice in question.choices %}
            <response_label ident="{{ first + loop.index0 }}">{{ material(choice) }}</response_label>
            {%- endfor %}
          </render_choice></response_lid>
        </presentation>
        <resprocessing>
          <outcomes><decvar maxvalue="100" minvalue="0" varname="SCORE" vartype="Decimal"/></outcomes>
          {%- for choice in question.choices %}
          <respcondition continue="Yes">
            <conditionvar><varequal respident="response1">{{ first + loop.index0 }}</varequal></conditionvar>
            <displayfeedback feedbacktype="Response" linkrefid="{{ first + loop.index0 }}_fb"/>
          </respcondition>
          {%- endfor %}
          <respcondition continue="No">
            <conditionvar><varequal respident="response1">{{ first + question.right }}</varequal></conditionvar>
            <setvar action="Set" varname="SCORE">100</setvar>
          </respcondition>
        </resprocessing>
        {%- for reason in question.reasons %}
        <itemfeedback ident="{{ first + loop.index0 }}_fb"><flow_mat>{{ material(reason) }}</flow_mat></itemfeedback>
        {%- endfor %}
      </item>
    {%- endfor %}
    </section>
  </assessment>
</questestinterop>
