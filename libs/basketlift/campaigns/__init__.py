"""From scores to a mailing with a control group, and from its outcomes to what it caused."""
