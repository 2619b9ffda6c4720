"""Who a team trains against."""
