"""All that is known of each agent, one file an agent."""
