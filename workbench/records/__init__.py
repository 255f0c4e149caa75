"""What a run leaves behind, as pure data: events, their fold, results and plans. Every layer may import it."""
