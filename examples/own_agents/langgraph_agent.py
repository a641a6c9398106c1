from langchain_anthropic import ChatAnthropic
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

model = ChatAnthropic(model="claude-sonnet-4-6", max_tokens=1024)


def agent(task):
    clerk = model.bind_tools(task.tools.functions)
    graph = StateGraph(MessagesState)
    graph.add_node("clerk", lambda state: {"messages": [clerk.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(task.tools.functions))
    graph.add_edge(START, "clerk").add_conditional_edges("clerk", tools_condition).add_edge("tools", "clerk")
    state = graph.compile().invoke({"messages": [("system", task.sop), ("user", task.prompt)]})
    return state["messages"][-1].text
