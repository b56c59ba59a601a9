# input: log
{ gsub(/[0-9]+/, "N"); sub(/user=/, ""); print }
