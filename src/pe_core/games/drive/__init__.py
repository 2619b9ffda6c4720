"""What the games of differential-drive robots share."""
